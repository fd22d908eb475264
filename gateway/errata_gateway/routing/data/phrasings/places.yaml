# Where something is, and the relations of places and buildings. parts.yaml explains the notation.

old divisions:
  cues: historic historical traditional
  plainly:
    "{Q} {R}":
      - "^ {Q: [to] <which> (historic|historical|traditional) county} {R: <does> <phrase> (belong|pertain) [to]} <by-old-divisions> $"
      - "^ {Q: [<in>] <which> (historic|historical|traditional) county} {R: <is> <phrase> <located> [in]} <by-old-divisions> $"
      - "^ {Q: [<in>] <which> (historic|historical|traditional) county} {R: can <phrase> be <located> [in]} <by-old-divisions> $"

historic counties:
  cues: county
  plainly:
    "in which historic county {is} {X} located":
      - "^ [<in>|to|under] <which> (<historic>|geographic|geographical)+ county (<is>|<does>|can) {X} [be] <placing> <whereabouts>~ <historic> (<whereabouts>|<historic>|county|counties)~ $"
      - "^ [<in>|to|under] <which> county (<is>|<does>|can) {X} [be] <placing> <whereabouts>~ <historic> (<whereabouts>|<historic>|county|counties|setting)~ $"
      - "^ [<in>|to|under] <which> county (<is>|<does>|can) {X} [be] historically <placing> [in|within] $"
      - "^ [<in>] <which> (historic|historical|traditional) county (houses|contains|encompasses|includes|is home to) {X} <by-old-divisions> $"
      - "^ where (<is>|can) {X} [be] <located> (in terms of|according to|with regard to|within) [<a>|its] <historic> (county|counties) [boundaries|divisions|location] $"

statistical areas:
  cues: statistical statistics statistically
  plainly:
    "in which statistical territorial entity {is} {X} located":
      - "^ [<in>|to|under] <which> <whereabouts>~ <statistical> <whereabouts>* <territory> (<is>|<does>|can) {X} [be] <placing> (<whereabouts>|<statistical>)~ $"
      - "^ ([<in>|to|under] <which> <whereabouts>* <territory>|where) (<is>|<does>|can) {X} [be] <placing> <whereabouts>~ <statistical> (<whereabouts>|<statistical>)~ $"
      - "^ what <is> the [name of the] <whereabouts>* <territory> (where|in which|within which) {X} <is> <placing> <whereabouts>~ <statistical> <whereabouts>~ $"
      - "^ what <is> the [geographic|geographical] location of {X} (in terms of|according to|within) <whereabouts>~ <statistical> <whereabouts>~ $"
      - "^ <which> <whereabouts>~ <statistical> <whereabouts>* <territory> (contains|includes|encompasses|covers) {X} $"

old counties:
  cues: importance significance historically
  plainly:
    "{Q} historic county {R} {S}":
      - "^ {Q: [<in>] <which>} county {R: <rest>} (with|of) [a] (historic|historical) (significance|importance) {S: <rest>} $"
      - "^ {Q: [<in>] <which>} county {R: <rest> <located> [in]} historically {S: } $"

districts:
  cues: county district constituency statistical
  plainly:
    "in which {K} {is} {X} {Y} located":
      - >-
        ^ [in|with|to] <which> {K: historic county|statistical territorial entity} <is> {X} (associated|affiliated|linked|connected)
        [with|to] {Y: [in <name>+]} $
      - "^ [in|to] <which> {K: <by-boundary>} <does> {X} belong [to|in] [as [a] part of] {Y: [in <name>+]} $"
      - "^ <which> {K: <by-boundary>} <is> {X} [<located>] {Y: [in <name>+]} [as] [a] part of $"
      - "^ what <is> the [name of the] {K: <area-kind>} (where|in which|that) {X} <is> <located> [in] {Y: [(in|within) <name>+]} $"
    "in which {K} {is} {X} in {Y} located":
      - "^ [in|with] <which> {K: historic county|electoral district} in {Y: <name>+} <is> {X} (<located>|affiliated|associated) [in|with] $"
      - "^ [<in>] <which> {K: <by-boundary>} <is> {X} <located> (in within|specifically in) {Y: <name>+} $"

place:
  cues: site covers borders boundaries call location fall falls lies reside stand hosts home belong part jurisdiction county located situated found find positioned houses encompasses contains lie
  plainly:
    "{Q} {is} {X} located {R}":
      - "^ {Q: <in> <which> <area-kind>} (can|could) {X} be <located> {R: <rest>} $"
    "where is {X} located":
      - "^ where [geographically] can {X} be <where-in> $"
    "where {is} {X} located":
      - "^ where <is> {X} <where-in> $"
    "in {Q} {is} {X} located {R}":
      - >-
        ^ {Q: <which> <area-kind>} <is> {X} <located> (in|within)
        {R: [(according|based|in terms) <rest>]} $
    "in which {K} {is} {X} located":
      - "^ <which> {K: <by-boundary>} (<is> the site of|covers) {X} $"
      - "^ <which> {K: <by-boundary>} <does> {X} call home $"
      - "^ what <is> the {K: <by-boundary>} (of|for) {X: <owner>} 's location $"
      - "^ within <which> {K: <area-kind>} 's (borders|boundaries) <is> {X} <located> $"
      - "^ within the (borders|boundaries) of <which> {K: <area-kind>} <is> {X} <located> $"
      - "^ where <is> {X} <located> (within|in) (a|an) {K: <word>* (entity|division|district|county|territory)} $"
      - "^ what <is> the [geographic|geographical] location of {X} in terms of [its|the] {K: <word>* <areas>} $"
      - "^ (in|within|under) <which> {K: <area-kind>} (does|do) {X} (lie|fall) [in|within] $"
      - "^ <which> {K: <area-kind>} (does|do) {X} (lie|fall) (in|within|under) $"
      - "^ in <which> {K: historic county} (does|do) {X} (reside|stand|sit) $"
      - "^ <which> {K: historic county} (hosts|is home to|serves as the location (of|for)) {X} $"
      - "^ in <which> {K: <area-kind>} <is> {X} found $"
      - "^ what <is> the [name of the] {K: <area-kind>} (where|in which|within which) {X} (can be <located>|lies) $"
      - "^ what <is> the [name of the] {K: <area-kind>} that (houses|encompasses|contains) {X} $"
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
      - "^ (in|within) <which> {K: <area-kind>} <is> {X} <located> (in|within|at) [both] {Y: [the] <name> <rest>} $"
      - "^ <which> {K: <area-kind>} <is> {X} <located> (in|within|at) [both] {Y: [the] <name>+ [and <name>+]} [in|within] $"
      - "^ in <which> {K: <area-kind>} <is> {X} (within|at) {Y: [the] <name>+} <located> $"
    "in which region {is} {X} located on a physical feature":
      - "^ on <which> physical feature <is> {X} <located> <in> (the|which|what|a|its) region $"

zones:
  cues: zone
  plainly:
    "in which time zone {is} {X} located":
      - "^ <which> time zone <does> {X: <titled>} observe $"
      - "^ <which> time zone <is> (observed|used|followed) in {X: <titled>} $"

borders:
  cues: border borders boundary neighbors
  plainly:
    "which {K} borders {X}":
      - "^ <which> {K: <kind>} shares <a> (border|boundary) with {X} $"
      - "^ with <which> {K: <kind>} does {X} share <a> (border|boundary) $"
      - "^ <which> {K: <kind>} does {X} share <a> (border|boundary) with $"
      - "^ <which> {K: <kind>} neighbors {X} $"

water:
  cues: go stretch extend water watercourse river cross crosses span spans pass passes
  plainly:
    "{Q} {does} {X} cross":
      - "^ {Q: <which> [<kind>|body of water]} <does> {X: <titled>} (go over|(span|stretch|extend|go|pass) across|(stretch|extend) over) $"
      - "^ {Q: <which> [<kind>|body of water]} <does> {X} (cross|span) over $"
      - "^ over {Q: <which> [<kind>|body of water]} <does> {X} (cross|span|pass) $"
      - "^ {Q: <which> [<kind>|body of water]} <does> {X} span $"
    "what crosses {X}":
      - "^ what (passes|crosses|goes) over {X} $"
    "which {K} {does} {X} flow into":
      - "^ (into|to) <which> {K: <kind>|body of water} <does> {X} (drain|flow|empty) [into] $"
      - "^ <which> {K: <kind>|body of water} <does> {X} (drain|empty) into $"
      - >-
        ^ what <is> the [name of the] {K: <kind>|body of water} (where|that|to which|into which) {X}
        (drains|flows|empties) [into] $
    "near which body of water":
      - "^ (in or next to|next to|beside|by) <which> body of water"
    "near which body of water {B} {X} located":
      - "^ [in|near|by] <which> body of water {B: <is>} {X} <located> [in|on|near] [or] (next to|adjacent to|near|beside|by|close to) $"

origin:
  cues: originally from originate origin originated
  plainly:
    "which {K} does {X} originate from":
      - "^ <which> {K: <area>} is (known|recognized|considered) as the [place of] origin (of|for) {X} $"
      - "^ <which> {K: <area>} is the original (origin|source) of {X} $"
      - "^ <which> {K: <area>} is the origin of {X} $"
      - "^ what was the {K: <area>} of origin (of|for) {X} $"
      - "^ (from|in) <which> {K: <area>} did {X} originate $"
      - "^ <which> {K: <area>} did {X} originate (from|in) $"
      - "^ <which> {K: <area>} is the (place|country) of origin (of|for) {X} $"
      - "^ from <which> {K: <area>} does {X} (originate|come|hail) $"
      - "^ <which> {K: <area>} is {X} [originally] from $"
      - "^ from <which> {K: <area>} is {X} $"
      - "^ what is the {K: <area>} of origin (of|for) {X} $"

buildings:
  cues: heritage style designation status architect designed
  plainly:
    "architectural style":
      - "style of architecture"
    "what is the architectural style of {X}":
      - "^ [in] <which> architectural style <is> {X} (built|constructed|designed) [in] $"
      - "^ <which> architectural style (characterizes|defines|describes) {X} $"
      - "^ <which> architectural style <does> {X} (exhibit|feature|showcase|display|follow|represent|embody|have) $"
      - "^ <which> architectural style <is> (used|employed|featured|exhibited) (for|in|by) [the (design|construction) of] {X} $"
    "what is the heritage designation of {X}":
      - "^ how is {X} (designated|classified|listed|recognized) in terms of [its] heritage [status|designation] $"
      - "^ under <which> heritage (designation|status) is {X} (listed|registered|protected) $"
      - "^ <which> heritage (designation|status) (has been|is) (given|assigned|granted|awarded) to {X} $"
      - "^ <which> heritage (designation|status) has {X} (received|been (given|granted|assigned|awarded)) $"
      - "^ <which> (designation|status) (does|has) {X} (hold|have|received) in terms of [its] heritage [status] $"
    "who {is} the architect of {X}":
      - "^ who <is> the architect (who|that) designed {X} $"
      - "^ who <is> the architect (behind|responsible for) [designing|the design of] {X} $"
      - "^ <which> (individual|person) <is> the architect (behind|responsible for) [designing|the design of] {X} $"
      - "^ <which> architect <is> (behind|responsible for) [designing|the design of] {X} $"

ownership:
  cues: belong ownership proprietor
  plainly:
    "who {is} the owner of {X}":
      - "^ to who <does> {X: <titled>} belong $"
      - "^ (<whoever>|<which> organization) (holds|has|possesses) [the] ownership (of|over) {X} $"
      - "^ under whose ownership <is> {X} $"
      - "^ who <is> the proprietor of {X} $"

eponyms:
  cues: after honor namesake name
  plainly:
    "who is {X} named after":
      - "^ in whose honor <is> {X} named $"
      - "^ who inspired the name of {X} $"
    "{Q} {B} {X} named after {R}":
      - "^ after {Q: who|what} {B: <is>} {X} named {R: in <phrase>} $"

venues:
  cues: home
  plainly:
    "what {is} the home venue of {X}":
      - "^ (where|(at|in) <which> (venue|stadium)) <does> {X} (play|host) <his> home (games|matches) $"
      - "^ <which> (venue|stadium) <does> {X} play <his> home (games|matches) (at|in) $"
      - "^ where <is> {X: <owner>} 's home (games|matches) (held|played) $"

dedications:
  cues: dedicated dedicatee
  plainly:
    "who {is} {X} dedicated to":
      - "^ (in whose honor|to who) <is> {X} dedicated $"
      - "^ who <is> the dedicatee of {X} $"
