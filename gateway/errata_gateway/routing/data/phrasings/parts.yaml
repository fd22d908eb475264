# The parts that the patterns of the other files share.
#
#   (a|b)  either     [a|b]  either or nothing     a*  a+  repeated     ^  $  the question's ends
#   (a|b)~  any of these single words, in any order
#   <part>  one of these, or <name>, <word>, <year>, <participle>, <phrase>, <owner>,
#           <definite> or <rest>
#   {X}  a slot for a noun phrase     {K: pattern}  a slot for what the pattern matches
#
# A word matches as written, and never in a name. In the plain form, {is} and {does} take the tense
# of the question's first auxiliary. A group is tried if the question has one of its cues, and each
# pattern sees what those before it wrote. Add a pattern only if no question that it matches has
# another answer than its plain form, and add its nearest wrong readings to routing-traps.jsonl.

which: (what|which) [specific|particular]
who: who | <which> (individual|person)
whoever: <who> | <which> entity
is: is|are|was|were
does: does|do|did
a: a|an|the
his: his|her|their|its
preposition: in|on|at|to|with|for|from|under
in: in|within|at|on
kind: (<word>|<name>) <word>* [or <word> [<word>]]
located: located|situated|found|positioned
# A thing known by its name alone, unlike "the Tarn server".
titled: "[the] <name>+ [(of|at|in|on) [the] <name>+]"
doing: >-
  maintaining|publishing|releasing|creating|designing|directing|developing|producing|operating|
  organizing|distributing|manufacturing|editing|composing|writing|founding|building|overseeing|
  managing|film editing
deed: >-
  publication|creation|design|direction|development|production|operation|organization|
  distribution|manufacture|composition|founding|establishment|construction|cinematography|
  costume design|production design
notable: notable|famous|significant|prominent|renowned
story: (fictional|fictitious) (work|universe)|(work|piece) of fiction
upkeep: (upkeep|maintenance) [and (upkeep|maintenance|management)]
couched: >-
  [originally] (written|presented|expressed|communicated|created|composed|conveyed|associated|
  linked|connected) [in|with]
directly: directly|immediately|right
school: <word>* (institution|university|college|school)
award: <word>* (award|prize|honor|accolade|recognition|title|distinction)
post: role|position|post|office

# Places.
area: >-
  county|region|division|district|area|entity|territory|country|state|nation|province|municipality|
  city|town|village|parish|constituency|continent|subdivision|subregion|zone|street|feature|unit|
  jurisdiction|borough|prefecture|canton|commune|neighborhood|island
areas: <area>|divisions|entities|counties|regions|districts|territories|subdivisions|units
area-kind: <word>* <area> [(of|in) [the] <name>+ [and <name>+]]
by-boundary: historic county|electoral district|constituency|statistical territorial entity
some-area: "[geographic|geographical] (area|region|part|location|place)"
by-old-divisions: >-
  (according to|based on|within|in terms of|in|under|considering) [<a>]
  (traditional|historic|historical|conventional) [geographic|geographical]
  (division|divisions|partition|boundaries|context) [(of|in) [the] <name>+ [and <name>+]]
where-in: "[geographically] <located> [geographically]"

placing: "[geographically] (<located>|lie|fall|belong [to]|placed|included|classified|categorized)"
# Words that say no more than "somewhere", and the small words between them.
whereabouts: >-
  <a>|its|of|in|within|to|under|on|from|for|terms|according|based|when|considering|regarding|
  specific|particular|geographic|geographical|geographically|territorial|regional|territory|
  territories|division|divisions|subdivision|entity|entities|unit|region|regions|area|location|
  classification|categorization|boundaries|context|perspective|standpoint|purposes|data|part
territory: region|area|territory|territories|entity|division|subdivision|unit
statistical: statistical|statistics|statistically
historic: historic|historical|historically|traditional|traditionally

# Languages.
work-or-name: >-
  [creative|artistic] (work|works|worked|creation) (or|and) [<a>|<his>] (name|names|named|title) |
  (name|names|named|title) (or|and) [creative] (work|works)
wording: >-
  <a>|<his>|of|in|with|for|to|by|as|that|which|terms|relation|regarding|<is>|used|utilized|
  associated|linked|connected|related|written|presented|expressed|communicated|conveyed|displayed|
  represented|rendered|composed|created|primarily|mainly|predominantly|commonly|typically
speaking: >-
  (speak|speaks|spoken|speaking|communicate|communication|communicating) [in]
  (write|writes|written|writing) [in] (or|and) (sign|signs|signed|signing)
fluent: >-
  <a>|in|of|for|to|by|through|that|which|<is>|<does>|can|able|capable|proficient|fluent|known|use|
  uses|used|utilize|utilized|communicate|communication|either|whether|when|terms

# Classes.
type: type|kind|sort|class|category|classification|categorization
types: (<type>|categories) [(of|or) [specific|particular] <type>] [or (group|grouping)]
example: >-
  [specific|particular|unique|individual|distinct]
  (example|examples|member|members|instance|instances|illustration|representative|representation|case)
examples: >-
  [<a>] <example> [of] [(and|or|such as) [<a>] (<example>|constituent|participant|type) [of]]
sorted: >-
  [best|generally|commonly|typically] (considered|regarded|recognized|identified|described|classed|
  classified|categorized|categorised|labeled|designated|defined|characterized|deemed|viewed|seen)
  [to be|as being|as|under|in|into|within]
is-of: >-
  (belong|belongs|fall|falls|pertain) [to|under|into|in|within] |
  represent|represents|exemplify|exemplifies|embody|embodies|come under|qualify as
a-class: (<a>|its|this) [specific|particular|broader|larger] (<type>|group) [it belongs to|system]
# What only says again that a class is asked for.
as-such: >-
  [specifically] [( as|being|serving as|representing|providing|considered|of|<respect> |
  that (denotes|distinguishes|identifies|signifies|makes) it | (distinguishing|making) it |
  (and|or) (<is-of>|what is it) ) <sorting>~ (<sorting-noun> | (it belongs|they belong) to)
  [of|in] [it|what]] [or <is-of>] [specifically]
respect: >-
  in terms of|based on|according to|in relation to|[when] considering|in the context of|within|in|as|
  being|under|among|regarding|with respect to
sorting: >-
  <a>|its|their|of|or|and|in|within|to|as|both|such|being|this|that|what|which|under|specific|
  particular|unique|distinct|distinctive|individual|general|broader|larger|overall|given|certain|
  defined|terms|considered|classified|categorized|presence|occurrence|relation|existence|
  constituent|participant|part|<sorting-noun>
sorting-noun: >-
  <type>|classifications|categories|types|classes|group|grouping|taxonomy|hierarchy|system|others|
  context|framework|nature|identity|example|examples|instance|instances|member|membership|entity|
  illustration|representative|representation|case|specifically|(and|or) (part|constituent|participant)|
  (geographic|geographical) (area|region|location|context|entity)
# What only says that a thing has its class.
classed: >-
  [be] (<is-of> [(and|or) <is-of>] | <sorted> | (included|grouped) [in|under|into]) [to|under|in]
# What a thing can be, unlike what it can be classed by: safety, risk, size.
thing: >-
  [geographic|geographical|residential] (locality|place|settlement|community|neighborhood|
  structure|building|publication|organization|event|venue|village|localities|places|settlements|
  neighborhoods|structures|buildings|publications|organizations|events|villages|competitions) |
  (geographic|geographical|residential) (area|areas|location|feature|features) |
  (administrative|urban|territorial) (division|subdivision|unit|area|entity) |
  creative (work|works) | version

# What a thing has in one way only, so that the verb adds nothing.
attribute: >-
  <word>* (designation|status|style|genre|rank|rating|surname|gender|orientation|religion|faith|
  denomination|occupation|profession|zone)
bears: >-
  (hold|have|possess|carry|bear|identify (with|as)|belong [to])
borne: >-
  (held|possessed) by |
  (assigned|attributed|given|applied|ascribed) to | (associated|linked|affiliated) with

# Honors.
honor: "[prestigious|distinguished] (title|recognition|honor|distinction|designation|accolade)"
