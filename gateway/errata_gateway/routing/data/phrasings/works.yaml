# The relations of works, products and events. parts.yaml explains the notation.

sequence:
  cues: prior next after before follows followed precedes preceded succeeded succeeds
  plainly:
    "{Q} follows":
      - "^ {Q: <which> [<kind>]} ([<directly>] comes [<directly>] after | <directly> (follows|succeeds) | follows [<directly>] after)"
    "{Q} followed":
      - "^ {Q: <which> [<kind>]} ([<directly>] came [<directly>] after | <directly> (followed|succeeded) | (took place|occurred) <directly> after)"
    "{Q} precedes":
      - "^ {Q: who | <which> [<kind>]} ([<directly>] comes [<directly>] before | <directly> precedes)"
    "{Q} preceded":
      - "^ {Q: who | <which> [<kind>]} (<directly> came before | came <directly> before | <directly> preceded | (took place|occurred) <directly> before)"
    "{Q} follows {X} in the series":
      - "^ {Q: <which> [<kind>]} (is next after|succeeds) {X} in the series $"
    "{Q} {V} {X} in the series":
      - "^ {Q: <which> [<kind>]} {V: follows|followed|precedes|preceded} {X} in the series (directly|immediately) $"

original language:
  cues: originally
  plainly:
    "what is the original language of {X}":
      - "^ in <which> language was {X} originally (created|produced|made|written) $"
      - "^ <which> language was {X} originally (created|produced|made|written) in $"

making:
  cues: material creator author
  plainly:
    what material {is} {X} made from:
      - "^ <which> material <is> used (to (create|craft|produce)|in the (making|creation) of) {X} $"
      - "^ (from|of|out of) <which> material <is> {X} (crafted|composed) $"
      - "^ <which> material <is> {X} (crafted|composed) (from|of) $"
      - ^ <which> material <is> used (to (construct|build|make)|in the construction of) {X} $
      - ^ (from|of|out of) <which> material <is> {X} (made|built|constructed) $
      - ^ <which> material <is> {X} (built|constructed) (from|of|out of) $
    "{Q} author of {R}":
      - "^ {Q: who <is> the [main|primary|principal]} (creator|author) of the (written|literary) (work|piece) [titled|called] {R: <name> <rest>} $"

crafts:
  cues: screenplay music photography cinematography editing edited costume costumes cast
  plainly:
    "who was the screenwriter of {X}":
      - "^ <who> (wrote|penned|authored|was responsible for [writing]) the screenplay (of|for) {X} $"
    "who was the composer of {X}":
      - "^ (<who>|<which> composer) (composed|wrote|created|was responsible for (composing|creating)) the music (of|for|in) {X} $"
    "who {is} the cinematographer of {X}":
      - "^ <who> (<is>|served as) the director of photography (of|for|on|in) {X} $"
      - "^ <who> <is> responsible for the cinematography (of|for|on|in) {X} $"
    "who was the film editor of {X}":
      - "^ <who> (edited|was responsible for editing) the (film|movie) {X} $"
      - "^ <who> was responsible for [the] film editing (of|for|on|in) {X} $"
    "who was the {K} designer of {X}":
      - "^ <who> was responsible for the {K: costume|production} design (of|for|on|in) {X} $"
    "who {is} a cast member of {X}":
      - "^ <who> <is> [a] part of the cast (of|in|for) {X} $"

subjects:
  cues: focus about matter
  plainly:
    "what is the main subject of {X}":
      - "^ what is the (main|primary|central|principal) (focus|subject matter|topic) (of|in) {X} $"
      - "^ <which> (topic|subject) does {X} (mainly|primarily) (focus on|cover|address|deal with) $"
      - "^ what is {X} (mainly|primarily) about $"

publication:
  cues: included publishing publishes published releasing released publication appear featured
  plainly:
    "where was {X} published":
      - "^ what <is> the place of publication (of|for) {X} $"
    "in which {K} was {X} published":
      - "^ <which> {K: publication|book|journal|collection|work} (featured|features|included|includes|contains) the publication of {X} $"
      - "^ <which> {K: <area>} <is> the place of publication (of|for) {X} $"
    "in which larger work was {X} published":
      - "^ in <which> larger (work|publication) was {X} (included|featured|printed|published) $"
      - "^ <which> larger (work|publication) was {X} (included|featured|printed|published) in $"
      - "^ in <which> larger (work|publication) did {X} appear $"
      - "^ <which> larger work (features|includes|contains) the publication of {X} $"
    "{Q} responsible for publishing {R}":
      - "^ {Q: <which> <kind> <is>} responsible for releasing {R: books|the book|works|content|publications}"
    "{V} materials about":
      - "{V: publishing|publishes|published|releasing} (materials|content|publications) (related to|relating to|pertaining to|concerning|regarding|about)"
    "{V} {K} by":
      - "{V: publishing|publishes|published} {K: books|works} (authored|written) by"
    "{V} works by {X}":
      - "{V: publishing|publishes|published} {X: <owner>} 's (work|works) $"
      - "{V: publishing|publishes|published} the (work|works) of {X} $"

formats:
  cues: distributed distribute distribution compatible supports
  plainly:
    "what is the distribution format of {X}":
      - "^ in <which> format <is> {X} available for distribution $"
      - "^ [in] <which> (format|medium) <is> {X} distributed [in|on] $"
      - "^ <which> format <is> used (to distribute|for distributing|for the distribution of) {X} $"
    "which {K} is {X} compatible with":
      - "^ <which> {K: [gaming] platform} supports {X} $"

collections:
  cues: collection institution museum
  plainly:
    "which {K} houses works of {X}":
      - "^ <which> {K: museum|collection|institution} ['s collection] (houses|includes|contains|has|holds) [the] works [created] (of|by) {X} [in its collection] $"
      - "^ <which> {K: museum|collection|institution} ['s collection] (houses|includes|contains|has|holds) {X: <owner>} 's works [in its collection] $"
      - "^ in <which> {K: museum|collection|institution} ['s collection] (can|are) [the] works [created] (of|by) {X} (be found|included|housed|held|featured) $"
      - "^ in <which> {K: museum|collection|institution} ['s collection] (can|are) {X: <owner>} 's works (be found|included|housed|held|featured) $"
      - "^ in <which> {K: museum|collection|institution} ['s collection] can (we|you|one) find [the] works [created] (of|by) {X} $"
    "which museum houses {X}":
      - "^ (in|at) <which> museum is {X} (housed|kept|held) $"
      - "^ <which> museum (holds|has|houses) {X} in its collection $"

discovery:
  cues: discover discovering discovered discovery
  plainly:
    "{Q} was {X} discovered":
      - "^ {Q: where|<in> <which> <kind>} was the astronomical discovery of {X} made $"
      - "^ {Q: where|<in> <which> <kind>} was {X} discovered in (the field of|terms of) astronomy $"
      - "^ {Q: where|<in> <which> <kind>} was the discovery of {X} made $"
      - "^ {Q: where|<in> <which> <kind>} did the discovery of {X} (occur|take place) $"
    "where was {X} discovered":
      - "^ what <is> the (site|place|location) of [the] [astronomical] discovery (of|for) {X} $"
    "{Q} discovered {X}":
      - "^ {Q: who} was the first [person] to discover {X} $"
      - "^ by {Q: who|<which> <kind>} was the discovery [or invention] of {X} (made|credited to) $"
      - "^ to {Q: who|<which> <kind>} <is> the discovery [or invention] of {X} (credited|attributed) $"
      - "^ {Q: who|<which> <kind>} <is> (credited with|responsible for) (the discovery [or invention] of|discovering [or inventing]) {X} $"

service:
  cues: service use
  plainly:
    "{Q} did {X} enter service":
      - "^ {Q: when | [in] <which> year} did {X} (come|go) into (use|service) $"
    "what year did {X} enter service":
      - "^ what was the year {X} entered service $"

winning:
  cues: victor victory victorious winner champion
  plainly:
    won:
      - "(secured|achieved) [the] victory (in|at)"
      - "was victorious (in|at)"
      - "(was the victor|was (crowned|declared) [as] [the] (winner|champion)|came out as the winner) (in|at|of)"
      - "emerged (victorious|as [the] (winner|champion|victor)) (in|at|of)"

language of a work:
  cues: language
  plainly:
    "what is the language of the work or name of {X}":
      - "^ [in] <which> language is the (work|name) or (name|title|work) [of|associated with] {X} [<couched>] $"
      - "^ ([in|with] <which>|what <is> the) [primary|main|predominant] language <wording>~ <work-or-name> <wording>~ {X} [<couched> <wording>~|(displayed|represented|rendered|used) [in]] $"
      - "^ ([in|with] <which>|what <is> the) [primary|main|predominant] language <wording>~ {X} ('s|<wording>+) <work-or-name> <wording>~ $"
      - "^ [in|with] <which> language <is> the [creative] work or name (of|associated with|connected with) {X} [<couched>] $"
      - "^ [in|with] <which> language <is> {X: <owner>} 's [creative] work or name [<couched>] $"
      - "^ <which> language <is> used (in|for) the work or name (of|associated with|connected with) {X} $"
      - "^ <which> language <is> used (in|for) {X: <owner>} 's work or name $"
      - "^ what <is> the language of [the] work or name (of|for|associated with) {X} $"

bridges:
  cues: road roadway
  plainly:
    "{Q} does {X} carry":
      - "^ {Q: <which> [<type> of] (road|roadway)} does {X} (support|accommodate) $"

best known:
  cues: notable famous significant prominent
  plainly:
    "what is a notable work by {X}":
      - "^ <which> work (by|of) {X} is [considered] <notable> $"
      - "^ <which> <notable> work is (associated with|linked to) {X} $"
      - "^ what is a <notable> work (associated with|linked to|attributed to) {X} $"
      - "^ [for] <which> <notable> (work|piece) is {X} [best] (known|recognized) [for] $"
      - "^ <which> <notable> (work|piece) (was|is) (created|made|composed) by {X} $"
      - "^ <which> <notable> (work|piece) is (attributed|credited) to {X} $"
      - "^ what is (a <notable> (work|piece [of work])|one of the <notable> works) (of|by|created by) {X} $"
      - "^ what is one of {X: <owner>} 's <notable> works $"
    "what is a notable {K} by {X}":
      - "^ <which> <notable> {K: <word> work} is (associated with|linked to|attributed to|connected to) {X} $"
      - "^ what is a <notable> {K: <word> work} (associated with|linked to|attributed to|of) {X} $"

broadcasts:
  cues: broadcast broadcasted aired
  plainly:
    "which {K} originally aired {X}":
      - "^ <which> {K: network|channel} originally (broadcast|broadcasted) {X} $"
      - "^ <which> {K: network|channel} (broadcast|broadcasted|aired) {X} originally $"
      - "^ on <which> {K: network|channel} was {X} originally (broadcast|broadcasted|aired) $"

fiction:
  cues: fictional fictitious fiction
  plainly:
    "in which {K} does {X} appear":
      - "^ (in|to) <which> {K: <story>} does {X} (exist|appear) [in] $"
      - "^ <which> {K: <story>} does {X} (exist|appear) in $"
      - "^ in <which> {K: <story>} (can|would) you find [a character (named|called)] {X} $"
      - "^ in <which> {K: <story>} is {X} a (character|figure) $"

editions:
  cues: edition initially originally first
  plainly:
    "{Q} was {X} first published":
      - "^ {Q: where|when|<in> <which> <word>} was the (first|1st|initial|original) edition of {X} (published|released|issued) [geographically] $"
      - "^ {Q: where|when|<in> <which> <word>} was {X: <owner>} 's (first|1st|initial) edition (published|released|issued) $"
      - "^ {Q: where|when|<in> <which> <word>} was {X} (initially|originally) published $"
    "in which {K} was {X} first published":
      - "^ <which> {K: <area>} was the (first|1st|initial|original) edition of {X} (published|released|issued) in $"
    "discovered":
      - "(first|initially|originally) discovered"

tracks:
  cues: tracklist
  plainly:
    "{Q} is included in the tracklist of":
      - "^ {Q: <which> [audio] (song|track)} (is (listed|featured|included|found|part) (in|on|of)|(appears|features|can be found) (in|on)) the tracklist (of|for)"

sources:
  cues: description
  plainly:
    "which {K} describes {X}":
      - "^ <which> {K: source|publication|work} (provides|gives|contains|offers) <a> description of {X} $"
      - "^ in <which> {K: source|publication|work} can <a> description of {X} be found $"
