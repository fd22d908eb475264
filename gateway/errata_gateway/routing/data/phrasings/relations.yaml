# The usual ways of asking for one relation. parts.yaml explains the notation.

class:
  cues: >-
    type kind sort class category classification categorization categorize classify classified
    categorized instance example form
  plainly:
    "what type of creative work":
      - ^ <which> (form|type|kind) of (creative work|artistic expression|artistic work)
    "what type {is} {X} considered":
      - ^ how (would|do|can) (you|one) (categorize|classify) {X} <as-such> $
      - ^ how <is> {X} (classified|categorized|categorised) <as-such> $
      - ^ what <is> {X} (classified|categorized|categorised) as <as-such> $
      - ^ what <is> {X} [<sorted>] an (instance|example) of $
      - ^ what <is> {X} <sorted> (in terms of [its] <types> | being <examples>) <as-such> $
      - ^ what <is> the <types> of {X} as <examples> <as-such> $
      - ^ <which> <types> [best] describes {X} <as-such> $
      - ^ <which> <examples> <does> {X} represent (in|within) <a-class> $
    "what type of {K} {is} {X}":
      - >-
        ^ [to|under|in|into] <which> <types> (<does> | <is>) {X} (<is-of>|<sorted>|hold|have|given)
        <as-such> (as <a> | in terms of [its]) {K: <thing>} [or <thing>] $
      - >-
        ^ (how|what) <is> {X} <sorted> in terms of [its|the] <type> of {K: <kind>}
        [it represents|it is] $
    "what type {B} {X} {R}":
      - >-
        ^ (how|what) {B: <is>} {X} (classified|categorized) [as]
        {R: (in|within|based|according|under) <rest>} $
    "what type of {K} {B} {X}":
      - >-
        ^ [under|in|as] <which> <types> of {K: <kind>} {B: <is>} {X}
        (<sorted> | [<sorted>] <examples>) <as-such> $
    "what type {is} {X}":
      - ^ [to|under|in|into|within] <which> <types> <does> {X} <is-of> <as-such> $
      - ^ [to|under|in|into|within] <which> <types> <does> {X} (hold|have|serve) as <examples> $
      - ^ [under|in|into|as|of] <which> <types> <is> {X} [<sorted>|under] <as-such> $
      - ^ what <is> the [specific|particular] <types> (that|to which|under which) {X} <is-of> <as-such> $
      - ^ <which> <types> of (entity|thing) <is> {X} $
    "what type {is} {X} {R}":
      - >-
        ^ [to|under|in|into] <which> <types> <does> {X} <is-of> <as-such>
        {R: (in|within|based|according|as) <rest>} $

place:
  cues: located situated found find positioned houses encompasses contains lie
  plainly:
    "{Q} {is} {X} located {R}":
      - "^ {Q: <in> <which> <area-kind>} (can|could) {X} be <located> {R: <rest>} $"
      - "^ {Q: <in> <which> <area-kind>} (can|would|will) (you|one|i) find {X} {R: } $"
    "where is {X} located": ["^ where [geographically] can {X} be <where-in> $"]
    "where {is} {X} located": ["^ where <is> {X} <where-in> $"]
    "in {Q} {is} {X} located {R}":
      - >-
        ^ {Q: <which> <area-kind>} <is> {X} <located> (in|within)
        {R: [(according|based|in terms) <rest>]} $
    "in which {K} {is} {X} located":
      - "^ what <is> the {K: <area-kind>} (where|in which|within which) {X} <is> <located> [in|within] $"
      - "^ <which> {K: <area-kind>} (houses|encompasses) {X} $"
      - >-
        ^ (where | in <which> <some-area>) <is> {X} <located> in terms of [its|the]
        {K: <word>* <areas>} $
      - "^ where (in|within) the {K: <word>+ (division|divisions) of <phrase>} <is> {X} <located> $"
      - >-
        ^ where <is> {X} <located> (in|within|in terms of|according to) the
        {K: <word>+ (division|divisions) of <phrase>} $
      - "^ in <which> {K: <area-kind>} <is> {X} <located> [geographically] [in|within] $"
    "in which {K} of {Y} {is} {X} located":
      - >-
        ^ in <which> <some-area> of {Y} <is> {X} <located> (in terms of|according to) [its|the]
        {K: <word>* <areas>} $
    "in which {K} {is} {X} in {Y} located":
      - "^ in <which> {K: <area-kind>} <is> {X} <located> (in|within|at) [both] {Y: [the] <name> <rest>} $"
      - "^ <which> {K: <area-kind>} <is> {X} <located> (in|within|at) [both] {Y: [the] <name>+ [and <name>+]} [in|within] $"
      - "^ in <which> {K: <area-kind>} <is> {X} (within|at) {Y: [the] <name>+} <located> $"

water:
  cues: water watercourse river cross crosses span spans pass passes
  plainly:
    "{Q} {does} {X} cross":
      - "^ {Q: <which> [<kind>|body of water]} <does> {X} (cross|span|pass) over $"
      - "^ over {Q: <which> [<kind>|body of water]} <does> {X} (cross|span|pass) $"
      - "^ {Q: <which> [<kind>|body of water]} <does> {X} span $"
    "what crosses {X}": ["^ what (passes|crosses|goes) over {X} $"]
    "which {K} {does} {X} flow into":
      - "^ (into|to) <which> {K: <kind>|body of water} <does> {X} (drain|flow|empty) [into] $"
      - "^ <which> {K: <kind>|body of water} <does> {X} (drain|empty) into $"
      - >-
        ^ what <is> the [name of the] {K: <kind>|body of water} (where|that|to which|into which) {X}
        (drains|flows|empties) [into] $
    "near which body of water": ["^ (in or next to|next to|beside|by) <which> body of water"]

origin:
  cues: from originate origin originated
  plainly:
    "which {K} does {X} originate from":
      - "^ from <which> {K: <area>} does {X} (originate|come|hail) $"
      - "^ <which> {K: <area>} is {X} [originally] from $"
      - "^ from <which> {K: <area>} is {X} $"
      - "^ what is the {K: <area>} of origin (of|for) {X} $"

succession:
  cues: replaced succeeded took assumed successor
  plainly:
    who replaced {X}:
      - ^ <whoever> (replaced|succeeded|took over from|took over for) {X} in (<his>|the|that) <post> $
      - ^ <whoever> (took over|assumed) {X} 's <post> $
      - ^ <whoever> (took over|assumed) the <post> [previously|formerly] (held|occupied) by {X} $
      - ^ <whoever> (took over|assumed) the <post> (from|after) {X} $
      - ^ <whoever> took {X} 's place [in (<his>|the|that) <post>] $
      - ^ <whoever> (succeeded|took over from) {X} $
      - ^ <whoever> (was|became) {X} 's successor [in (<his>|the|that) <post>] $

sequence:
  cues: after before follows followed precedes preceded succeeded succeeds
  plainly:
    "{Q} follows":
      - "^ {Q: who | <which> [<kind>]} ([<directly>] comes [<directly>] after | <directly> (follows|succeeds) | follows [<directly>] after)"
    "{Q} followed":
      - "^ {Q: who | <which> [<kind>]} ([<directly>] came [<directly>] after | <directly> (followed|succeeded) | (took place|occurred) <directly> after)"
    "{Q} precedes":
      - "^ {Q: who | <which> [<kind>]} ([<directly>] comes [<directly>] before | <directly> precedes)"
    "{Q} preceded":
      - "^ {Q: who | <which> [<kind>]} ([<directly>] came [<directly>] before | <directly> preceded | (took place|occurred) <directly> before)"

languages:
  cues: sign signed signs signing speaker
  plainly:
    what language {does} {X} speak write or sign:
      - ^ [in] <which> (language|languages) <is> spoken written (or|and) signed by {X} $
      - ^ [in] <which> (language|languages) (<does>|can) {X} speak write (or|and) sign [in] $
      - ^ [in] <which> (language|languages) <is> {X} able to speak write (or|and) sign [in] $
      - ^ what <is> the (language|languages) [that|which] {X} (speaks|can speak) (writes|write) or (signs|sign) [in] $
      - ^ what <is> the (language|languages) spoken written or signed by {X} $
      - >-
        ^ [in] <which> (language|languages) (<does>|<is>|can) {X}
        (communicate [in] (by|through) | proficient in | fluent in | capable of | use for)
        speaking writing (or|and) signing $
    what {is} the native language of {X}:
      - ^ <which> language <is> {X} a native speaker of $
      - ^ of <which> language <is> {X} a native speaker $

participation:
  cues: participant engage engaged candidate
  plainly:
    "in which {K} {does} {X} participate {R}":
      - "^ in <which> {K: <kind>} <is> {X} a participant {R: [in <year>]} $"
      - "^ <which> {K: <kind>} <is> {X} a participant (in|of) {R: [in <year>]} $"
      - "^ in <which> {K: battle|war|conflict|sport|event} <does> {X} engage {R: <rest>} $"
    "in which election {is} {X} a candidate":
      - ^ (for|in) <which> election <is> {X} (running|standing) as a candidate $
      - ^ (for|in) <which> election <does> {X} (run|stand) as a candidate $

taking part:
  cues: participate part compete
  plainly:
    "in which {K} {does} {X} participate in {Y}":
      - "^ [in] <which> {K: <kind>} <does> {X} (participate|take part) in [in] {Y: <year>} $"

sporting country:
  cues: sport sports
  plainly:
    which country {does} {X} represent in sport:
      - ^ [for] <which> (country|nation) <does> {X} represent (in|when playing|when competing in) (sport|sports) $
      - ^ for <which> (country|nation) <does> {X} (compete|play|participate) [in] (sport|sports) $
      - ^ <which> (country|nation) <does> {X} (compete|play) for in (sport|sports) $
      - ^ <which> (country|nation) <does> {X} play (sport|sports) for $

citizenship:
  cues: citizen citizenship
  plainly:
    which country {is} {X} a citizen of:
      - ^ (in|of) <which> country <is> {X} [[officially] (considered|recognized as)] a citizen $
      - ^ <which> country [officially] (considers|recognizes|claims) {X} [as] (its|a) citizen $
      - ^ (in|of) <which> country <does> {X} (hold|have) citizenship $
      - ^ <which> country 's (citizen <is> | citizenship <does>) {X} [hold|have] $
      - ^ to <which> country <does> {X} belong as (its|a) citizen $

marriage:
  cues: married
  plainly:
    who {is} {X} married to: ["^ to who <is> {X} married $"]

kin:
  cues: related woman man
  plainly:
    "who {is} the {K} of {X}":
      - "^ to who <is> {X} related as <a> {K: sibling|spouse|cousin} $"
    "who {B} {R}":
      - "^ <which> woman {B: <is>} {R: the (sister|mother|wife|daughter) of <phrase> | <phrase> 's (sister|mother|wife|daughter)} $"
      - "^ <which> man {B: <is>} {R: the (brother|father|husband|son) of <phrase> | <phrase> 's (brother|father|husband|son)} $"

education:
  cues: education educated pursue major focus
  plainly:
    where {does} {X} study:
      - ^ [from] where <does> {X} (receive|get|obtain|pursue) <his> education $
      - ^ where <is> {X} educated $
    "at which {K} {does} {X} study":
      - "^ (at|from|in) <which> {K: <word>* (institution|university|college|school)} <does> {X} (receive|get|obtain|pursue) <his> education $"
      - "^ (at|in) <which> {K: <word>* (institution|university|college|school)} <is> {X} educated $"
      - "^ <which> {K: <word>* (institution|university|college|school)} <does> {X} attend for <his> education $"

studies:
  cues: college university
  plainly:
    "what subject {does} {X} study at {K}":
      - >-
        ^ <which> ([academic] (major|field|subject|discipline) | (field|area) of study) <does> {X}
        (study|pursue|focus on|major in) ([while] (in|at) | during <his> [time (in|at)])
        {K: college [or university] | university} [education|studies|years] $

speciality:
  cues: field expertise specialization specialty
  plainly:
    in which field {does} {X} specialize:
      - ^ what <is> the [specific] ((field|area) of (expertise|specialization)|specialization) (of|for) {X} $
      - ^ what <is> {X} 's [specific] ((field|area) of (expertise|specialization)|specialization) $
      - ^ in <which> field <does> {X} (work|have expertise) $
      - ^ <which> field <does> {X} (work|specialize) in $

work:
  cues: employed worked collaborate employment
  plainly:
    "what {is} the {K} of {X}":
      - "^ <which> {K: profession|occupation} <is> {X} (employed|engaged) in $"
      - "^ in <which> {K: profession|occupation} <is> {X} (employed|engaged) $"
    "who was the {K} of {X}":
      - "^ <which> {K: <word>* (editor|designer|director|cinematographer|producer|composer)} worked on {X} $"
    "who {is} {X} 's professional collaborator {R}":
      - "^ with who <does> {X} collaborate professionally {R: <rest>} $"
      - "^ who <does> {X} collaborate (with professionally|professionally with) {R: <rest>} $"
    "{Q} {does} {X} engage in employment":
      - "^ {Q: where | in <which> <area>} <does> {X} [actively] (participate|engage) in employment"
      - "^ {Q: where | in <which> <area>} <is> {X} [actively] (participating|engaged|involved) in employment"

death:
  cues: rest killed cause caused led breathe
  plainly:
    buried: [laid to rest]
    die: ["breathe <his> last [breath]"]
    what was the cause of {X} 's death:
      - ^ what [ultimately] (caused|led to) {X} 's death $
      - ^ what [ultimately] (caused|led to) the death of {X} $
      - ^ <which> cause of death was (listed|given|recorded) for {X} $

making:
  cues: material creator author design style
  plainly:
    what material {is} {X} made from:
      - ^ <which> material <is> used (to (construct|build|make)|in the construction of) {X} $
      - ^ (from|of|out of) <which> material <is> {X} (made|built|constructed) $
      - ^ <which> material <is> {X} (built|constructed) (from|of|out of) $
    "{Q} author of the written work":
      - "^ {Q: who <is> the [main|primary|principal]} (creator|author) of the (written|literary) (work|piece)"
    "{K} responsible for designing": ["{K: architect} behind the design of"]
    architectural style: [style of architecture]

service:
  cues: service use
  plainly:
    "{Q} did {X} enter service":
      - "^ {Q: when | [in] <which> year} did {X} (come|go) into (use|service) $"
    "what year did {X} enter service": ["^ what was the year {X} entered service $"]

winning:
  cues: victorious winner champion
  plainly:
    won: [emerged (victorious|as the winner) (in|at|of)]
