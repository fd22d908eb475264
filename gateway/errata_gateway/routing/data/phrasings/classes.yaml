# What kind of thing something is. parts.yaml explains the notation.

wholes:
  cues: larger broader bigger encompassing component subsidiary
  plainly:
    "{Q} larger":
      - "^ {Q: [<in>|to|of] <which> | what <is> the} (broader|bigger|encompassing)"
    "what larger {K} {is} {X} a part of":
      - "^ of <which> larger {K: <word>} <is> {X} a (component|part|constituent) $"
      - "^ <which> larger {K: <word>} <is> {X} a (component|constituent) of $"
      - "^ <which> larger {K: <word>} (includes|encompasses|contains|incorporates) {X} [as a (part|component)] $"
      - "^ what <is> the larger {K: <word>} that (includes|encompasses|contains) {X} [as a (part|component)] $"
    "what {is} the parent {K} of {X}":
      - "^ of <which> {K: organization|company} <is> {X} a subsidiary $"
      - "^ <which> {K: organization|company} <is> {X} a subsidiary of $"

broadly:
  cues: sense larger broader
  plainly:
    "what larger type {is} {X}":
      - ^ [to|under|in|into] <which> <types> (<does>|<is>) {X} <classed> in a (broader|larger|wider) sense $
      - ^ [to|under|in|into] <which> larger <types> (<does>|<is>|can) {X} <classed> <as-such> $
      - ^ what <is> the larger <types> (that|to which|under which) {X} [<is>] <classed> <as-such> $

versions:
  cues: translation
  plainly:
    version: [(version|edition) (version|edition|or)* or translation]

legal forms:
  cues: legal legally
  plainly:
    "what {is} the legal form of {X}":
      - "^ <which> (<type>|form) of (legal entity|legal (form|structure)) (<is>|<does>) {X} [<sorted>|have] $"
      - "^ <which> (<type>|form) of (entity|organization|company) <is> {X} legally [<sorted>|registered as] $"
      - "^ [under|in|as] <which> legal (form|structure) (<is>|<does>) {X} (have|take|hold|operate [under]|registered [as|under]|organized [as|under]|<sorted>) $"
      - "^ what <is> the legal (structure|entity type) of {X} $"

class:
  cues: >-
    categories type kind sort class category classification categorization categorize classify classified
    categorized instance example form considered regarded term
  plainly:
    "what type of creative work":
      - ^ <which> (form|type|kind) of (creative work|artistic expression|artistic work)
    "what type {is} {X} considered":
      - "^ how (would|do|can) (you|one) (categorize|classify) {X: <name> [<rest> <name>]|the <phrase>} <as-such> $"
      - >-
        ^ how (can|could|would) {X: <definite>} [best] be (classified|categorized) <as-such> $
      - >-
        ^ how (is|was) {X: <definite>} (classified|categorized|categorised) <as-such> $
      - ^ what <is> {X} (classified|categorized|categorised) as <as-such> $
      - ^ [into|in|under] <which> (category|class|classification) <does> {X} fit [into|in|under] <as-such> $
      - ^ what <is> {X} <sorted> (in terms of [its] <types> | being <examples>) <as-such> $
      - ^ what <is> the <types> of {X} as <examples> <as-such> $
      - ^ <which> <types> [best] describes {X} <as-such> $
      - ^ <which> <examples> <does> {X} represent (in|within) <a-class> $
    "what type of {K} {is} {X}":
      - "^ what <is> {X} <sorted> (within|in) the <type> of {K: <thing>} $"
      - "^ <which> <types> of {K: <kind>} (can|could|would) {X} be <sorted> <as-such> $"
      - "^ <which> <types> of {K: <thing>|area|location} <does> {X} (represent|exemplify|constitute) <as-such> $"
      - "^ how <is> {X} (classified|categorized) (as <a> | in terms of [its]) {K: <thing>} [<type>] $"
      - "^ [to|under|in|into] <which> <types> of {K: <thing>} <does> {X} (fall|falls|fit|belong) [under|into|in|to] <as-such> $"
      - "^ how (would|do|can) (you|one) (categorize|classify) {X} (as <a> | in terms of [its]) {K: <thing>} [type] $"
      - "^ <which> {K: <thing>} <is> {X} [<sorted>] an (example|instance) of $"
      - >-
        ^ [to|under|in|into] <which> <types> (<does> | <is>) {X} (<is-of>|<sorted>|hold|have|given)
        <as-such> as <a> {K: <thing>|area|location} [or <thing>] $
      - >-
        ^ [to|under|in|into] <which> <types> (<does> | <is>) {X} (<is-of>|<sorted>|hold|have|given)
        <as-such> in terms of [its] {K: <thing>} [or <thing>] [<type>] $
      - >-
        ^ (how|what) <is> {X} <sorted> in terms of [its|the] <type> of {K: <kind>}
        [it represents|it is] $
    "what type {B} {X} {R}":
      - >-
        ^ (how|what) {B: is|was} {X: <definite>} (classified|categorized) [as]
        {R: (in|within|based|according|under) <rest>} $
      - "^ what {B: <is>} {X} (considered|regarded) [to be|as] {R: (in terms of|within a) <rest>} $"
      - "^ how {B: is|was} {X} (considered|regarded) {R: within a [specific] (geographic|geographical) <rest>} $"
    "what type of {K} {B} {X}":
      - "^ what {B: <is>} the {K: locality|settlement} <type> (of|for) {X} $"
      - >-
        ^ [under|in|as] <which> <types> of {K: <kind>} {B: <is>} {X}
        (<sorted> | placed [in|under] | [<sorted>] <examples>) <as-such> $
    "what type {is} {X}":
      - "^ what <is> {X} <sorted> [as] (within|in|under) (<a-class>|the <type>) <as-such> $"
      - "^ <which> <examples> <does> {X} (belong to|represent) <as-such> $"
      - "^ what <is> the <examples> that {X} (belongs to|represents) <as-such> $"
      - "^ [under|to] <which> general <types> <does> {X} <is-of> [to] <as-such> $"
      - "^ what <is> the general <types> that {X} <is-of> <as-such> $"
      - "^ <which> <types> (would|could|can) [best] (describe|define|be (applied|assigned|given|attributed) to) {X} <as-such> $"
      - "^ <which> <types> [best] (defines|characterizes|applies to) {X} <as-such> $"
      - "^ what term [best] describes the <types> of {X} <as-such> $"
      - "^ what <is> the [specific|particular] <types> (of|for) {X} <as-such> $"
      - "^ what <is> {X: <owner>} 's [specific|particular] <types> <as-such> $"
      - "^ what <is> the [specific|particular] <types> [that|under which|in which] {X} <is> (<sorted>|<examples>) <as-such> $"
      - "^ [to|under|in|into] <which> <types> (can|could|would) {X} be (<sorted>|placed|assigned|grouped) <as-such> $"
      - "^ <which> <types> <is> (assigned|given|attributed) to {X} <as-such> $"
      - "^ <which> <types> (applies to|is applicable to|encompasses|includes) {X} as <examples> $"
      - "^ <which> <types> <is> {X} [<sorted>] [a] part of <as-such> $"
      - "^ what <is> the <examples> that {X} represents (in|within) <a-class> $"
      - "^ <which> <examples> <is> {X} [<sorted>] of $"
      - "^ what <is> {X} [<sorted>] [<a>] [specific|particular] (example|instance) [of] (and|or) [<a>] <example> of <as-such> $"
      - ^ [to|under|in|into|within|as] <which> <types> (<does>|<is>|can|could|would) {X} <classed> <as-such> $
      - ^ [to|under|in|into|within] <which> <types> <does> {X} (hold|serve) as (<examples>|a member example) $
      - ^ what term (is used to (describe|classify|categorize)|[best] describes) {X} as <sorting>~ <sorting-noun> $
      - ^ what is the term used to (describe|classify|categorize) {X} as <sorting>~ <sorting-noun> $
      - ^ how (can|could|would) {X} [best] be <sorted> <examples> <as-such> $
      - ^ how (is|was) {X} <sorted> <examples> <as-such> $
      - ^ [under|in|into|as|of] <which> <types> <is> {X} [<sorted>|under] <as-such> $
      - ^ what <is> the [specific|particular] <types> (that|to which|under which) {X} <is-of> <as-such> $
      - ^ <which> <types> of (entity|thing) <is> {X} $
      - ^ <which> [<type> of] (classification|categorization) <does> {X} (have|hold) <as-such> $
    "what type {is} {X} {R}":
      - >-
        ^ [to|under|in|into] <which> <types> <does> {X} <is-of> <as-such>
        {R: (in|within|based|according|as) <rest>} $

taxa:
  cues: taxonomic
  plainly:
    "taxon rank":
      - "taxonomic (rank|level)"
    "what {B} the {K} taxon of {X}":
      - "^ <which> taxonomic group {B: <is>} the {K: [closest|immediate|direct] parent} (of|to) {X} $"

# Tidies what the patterns above have left.
class in a setting:
  cues: type
  plainly:
    "what type of {K} {B} {X}":
      - >-
        ^ what type {B: <is>} {X} [<sorted>] (in terms of|within|among|as) [<a>|its]
        [status as <a>] {K: <thing>} [or <thing>] [<type>|types] $
      - "^ what type {B: <is>} {X} [<sorted>] in terms of [its] {K: area|region|location} <type> $"
      - "^ what type of {K: <kind>} {B: <is>} {X} [<sorted>] <respect> <sorting>~ <sorting-noun> $"
    "what type of {K} {B} {X} in {Y}":
      - "^ <which> <type> of {K: <kind>} {B: <is>} {X} (<sorted> [as]|<located>) (in|within) {Y: <name>+} $"

attributes:
  cues: >-
    name sex designation status style genre rank rating surname gender orientation religion faith
    denomination occupation profession zone
  plainly:
    "what {is} the {K} of {X}":
      - "^ what <is> the {K: <attribute>|(family|last|given|first) name} (assigned|attributed|given) to {X} $"
      - "^ what <is> the {K: surname|(family|last|given|first) name} associated with {X} $"
      - "^ <which> {K: surname|(family|last|given|first) name} <does> {X} (bear|carry|have) $"
      - "^ <which> {K: sex or gender|gender or sex} (<does>|<is>) {X} (identify as|identified as|have) $"
      - "^ [to] <which> {K: <word>* (religion|faith|denomination|style|occupation|profession)} <does> {X} (follow|practice|adhere [to]) $"
      - "^ <which> {K: <word>* (religion|faith|denomination|style)} <is> (followed|practiced) by {X} $"
      - "^ <which> {K: <word>* style} (<does> | <is> (used|exhibited) by) {X} [use|utilize|exhibit|feature|display] $"
      - "^ [under|in|into] <which> {K: <word>* (style|genre|designation|zone)} <does> {X} fall [under|into|in] $"
      - "^ [to|under|in|with] <which> {K: <attribute>} <does> {X} <bears> $"
      - "^ <which> {K: <attribute>} <is> <borne> {X} $"
      - "^ [under|in|with|as] <which> {K: <attribute>} <is> {X} (classified [as|under]|categorized [as|under]|recognized [as]|designated [as]|assigned|given|associated [with]) $"

orbits:
  cues: orbital
  plainly:
    "by orbit":
      - "(based on|according to|due to|because of|in terms of|given|considering|with|sharing) [its|their] [similar|shared|common] orbital (characteristics|properties|features) $"
    "minor planet group":
      - "(group|grouping) of minor planets"

sameness:
  cues: same identical equivalent synonymous
  plainly:
    "reputedly equivalent to":
      - >-
        (said|believed|claimed|thought|reported|purported|alleged) (to be|as being)
        (the same as|identical (to|with)|equivalent to|synonymous with)
