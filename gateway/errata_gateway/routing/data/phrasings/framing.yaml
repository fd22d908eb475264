# Words around a question's point, whatever it is about. parts.yaml explains the notation.

# What was found was not merely somewhere.
finds:
  cues: found
  plainly:
    "{B} {X} discovered": ["{B: was|were} {X} found"]

according:
  cues: based following per basis
  plainly:
    "{L} according to": ["{L: <located> [in]} (following|as per)"]
    "{L} according to {S}":
      - "{L: <located> [in] | belong [to]} (based on|on the basis of) {S: the|a|its|traditional}"

respect:
  cues: fact regard regards respect realm context comes perspective standpoint information data
  plainly:
    in terms of: [(in|with) (regard|regards) to, with respect to, when it comes to]
    in: [(in|within) the realm of]
    "":
      - according to the (information|data) (provided|given|available) $
      - (according to|as stated in|as per|based on) the [given|provided] (fact [triplet]|information) [provided|given] $

historically:
  cues: historical historic traditionally statistically perspective standpoint
  plainly:
    "{Q} historic {R}":
      - "^ {Q: [<in>] <which>} {R: county <rest>} from a (historical|historic) (perspective|standpoint) $"
    "{Q} traditional {R}":
      - "^ {Q: [<in>] <which>} {R: <area-kind> <rest> <located> [in]} traditionally $"

dates:
  cues: during
  plainly:
    "in {Y}": ["during [the year] {Y: <year>} $"]

name of:
  cues: title name
  plainly:
    "what {B} the {K}":
      - "^ what {B: <is>} the title of the {K: [larger] (work|book|film|album|novel|page|song|series)}"
    "what {B} the name of {X} 's {K}": ["^ what {B: <is>} {X: <owner>} 's {K: <kind>} 's name $"]

the one that:
  cues: that who
  plainly:
    "who {V}": ["^ who <is> the (individual|person|one|entity) (that|who) {V: <word>}"]
    "who {B} the {R}": ["^ the {R: <phrase>} who {B: <is>} that $"]
    "the {R} {B} who": ["^ the {R: <phrase>} {B: <is>} who $"]

agents:
  cues: by
  plainly:
    "who {V} {X}":
      - "^ by who (was|were) {X} {V: <participle> or <participle>} $"
    "{Q} {V} {X}":
      - "^ by {Q: <which> <kind>} (was|were) {X} {V: <participle> [or <participle>]} $"
    "who {V} {X} {R}":
      - "^ by who (was|were) {X} {V: replaced|succeeded} {R: in <his> <post>} $"

credit:
  cues: credited recognized identified behind
  plainly:
    "{Q} {B} {R}":
      - "^ {Q: <whoever>} {B: <is>} (credited|recognized|identified) as [being] {R: <a> <word>}"
    "{R} of":
      - "{R: the [main|primary] (writer|author|creator|director|designer|developer|composer)} behind"

duty:
  cues: takes individual person looks maintains oversees overseeing responsibility charge tasked manages handles handled behind care
  plainly:
    "{B} responsible for {R}":
      - "{B: <is>} (in charge of|tasked with) {R: <doing>}"
      - "{B: <is>} behind {R: the <deed> of}"
    "{Q} was responsible for {R}":
      - "^ {Q: who | <which> <kind>} handled {R: the <deed> (of|for|in)}"
    "is responsible for maintaining":
      - (oversees|manages|handles|takes care of) the <upkeep> of
    "{B} responsible for maintaining":
      - "{B: <is>} responsible for (overseeing|managing) the <upkeep> of"
    is responsible for: ["(has|holds|bears) [the] responsibility (for|of)"]
    "which {K} {is} responsible for {R}":
      - "^ under <which> {K: <kind>} <does> the responsibility (for|of) {R: <doing> <phrase>} (fall|lie) $"
    "{B} responsible for maintaining {R}":
      - "{B: <is>} (responsible for|in charge of|tasked with) (managing|overseeing|looking after) {R: <rest> (page|article)} $"
    "is responsible for maintaining {R}":
      - "(manages|oversees) {R: the (page|article) (of|for|on|about) <phrase>} $"
      - "(oversees|manages|takes care of|looks after) {R: <rest> (page|article)} $"
    "is responsible for {R}":
      - "(takes (care|charge) of|handles) {R: <doing>}"
      - "handles the {R: <doing>} of"
      - "handles {R: the <deed> of}"
    "who {B} responsible for":
      - "^ who {B: <is>} the (individual|person|one) responsible for"

upkeep:
  cues: upkeep maintenance
  plainly:
    "{D} maintaining": ["{D: responsible for|in charge of|tasked with} the <upkeep> of"]

light verbs:
  cues: saw witnessed form forms become became manner way
  plainly:
    "in which {K} was {X} {V}":
      - "^ <which> {K: city|country|town|year} (saw|witnessed) {X} being {V: <participle>} $"
    "in which {K} was {X} published":
      - "^ <which> {K: city|country|town|year} (saw|witnessed) the publication of {X} $"
    "in which year was {X} established":
      - ^ <which> year (saw|witnessed) the (formation|founding|establishment) of {X} $
    "{Q} {is} {X} a part of":
      - "^ {Q: <which> [<kind>]} <does> {X} form [a] part of $"
    "{Q} was {X} established": ["^ {Q: when | [in] <which> year} did {X} become established $"]
    "how {R}": ["^ in what (manner|way) {R: did <phrase> (die|pass away)} $"]

place of:
  cues: site location
  plainly:
    "what is the {R}":
      - "^ <which> (location|place|site) (is|serves as) the {R: (burial (site|place)|final resting place|place of burial|birthplace) (of|for) <phrase>} $"
    "{Q} contains {X}":
      - "^ {Q: <which> <area-kind>} (contains|encompasses|includes) the location of {X} $"
    "{Q} {B} {X} located {R}":
      - >-
        ^ {Q: in <which> <area-kind>} {B: <is>} the location of {X} [<located>]
        {R: [(according|based) <rest>]} $
    "in {Q} {B} {X} located":
      - "^ {Q: <which> <area-kind>} {B: <is>} the location of {X} [<located>] [in] $"
    "the headquarters of": [the headquarters location of]

descriptions:
  cues: work entity object
  plainly:
    "{N}": ["the ([creative] work|entity|astronomical object) [titled|called|named] {N: <name>}"]

kinds of kinds:
  cues: type kind sort
  plainly:
    "{Q} {K} {V}":
      - >-
        ^ {Q: [<in>] <which>} (type|kind|sort) of {K: sport|genre|architectural style|occupation|
        profession|heritage designation|material|format|surface|religion} {V: <does> | <is> <phrase> <participle>}

vague nouns:
  cues: author individual person location place celestial astronomical
  plainly:
    "where {R}":
      - "^ (in|at) <which> [geographic|geographical|exact] (location|place) {R: <is>|<does>|can}"
    "what {R}":
      - "^ <which> (celestial|astronomical) (entity|object|body) {R: <is> the parent [astronomical|celestial] body}"
    "who {R}":
      - "^ <which> (author|writer) {R: wrote|authored|penned}"
      - "^ <which> (individual|person) {R: <is> <a>}"

either:
  cues: organization entity discovered discoverer
  plainly:
    "discovered":
      - "discovered or invented"
    "discoverer":
      - "discoverer or inventor"
    "{Q} organization":
      - "^ {Q: <which>} ((group|team|institution|company|entity) or organization|organization or (group|team|institution|company|entity))"
    "who {V}":
      - "^ <which> ((individual|person) or (entity|organization|group|team)|(entity|organization|group) or (individual|person)) {V: <is>|<word>}"

adverbs:
  cues: officially actively formally ultimately commonly
  plainly:
    "{V}":
      - "commonly {V: associated|linked|connected|affiliated|related}"
      - "(officially|formally) {V: classified|categorized|recognized|designated|considered}"
      - "actively {V: participate|participating|engage|engaged|involved|work|working}"

slashes:
  cues: college/university director/manager
  plainly:
    "college or university":
      - "college/university"
    "director or manager":
      - "director/manager"

question word last:
  cues: what who
  plainly:
    "{Q} {B} the {R}":
      - "^ the {R: <rest>} {B: <is>} {Q: what|who} $"

light participles:
  cues: identified designated
  plainly:
    "{Q} {B} {R}":
      - "^ {Q: what|<which> <kind>} {B: <is>} (identified|designated) as [being] {R: the <word>}"

pages:
  cues: page article
  plainly:
    "{V} the {K} of":
      - "{V: maintains|maintaining|manages|managing|oversees|overseeing} the {K: page|article} (about|on|for)"

falling under:
  cues: under
  plainly:
    "which {K} {does} {X} belong to":
      - "^ under <which> {K: diocese|[parent] organization|field of study|area of study|jurisdiction|department} <does> {X} (fall|belong [to]|come) $"
      - "^ <which> {K: diocese|[parent] organization|field of study|area of study|jurisdiction|department} <does> {X} (fall|come) under $"
