# The parts that the patterns of the other files share.
#
#   (a|b)  either     [a|b]  either or nothing     a*  a+  repeated     ^  $  the question's ends
#   <part>  one of these, or <name>, <word>, <year>, <participle>, <phrase> or <rest>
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
in: in|within|at|on
kind: <word> [<word> [<word> [<word>]]] [or <word> [<word>]]
located: located|situated|found|positioned
doing: >-
  maintaining|publishing|releasing|creating|designing|directing|developing|producing|operating|
  organizing|distributing|manufacturing|editing|composing|writing|founding|building|overseeing|
  managing|film editing
deed: >-
  publication|creation|design|direction|development|production|operation|organization|
  distribution|manufacture|composition|founding|establishment|construction|cinematography|
  costume design|production design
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
area-kind: <word>* <area> [of [the] <name>+ [and <name>+]]
some-area: "[geographic|geographical] (area|region|part|location|place)"
where-in: "[geographically] <located> [geographically]"

# Classes.
type: type|kind|sort|class|category|classification|categorization
types: <type> [(of|or) [specific|particular] <type>] [or group]
example: >-
  [specific|particular|unique|individual|distinct]
  (example|examples|member|members|instance|illustration|representative|case)
examples: >-
  [<a>] <example> [of] [(and|or|such as) [<a>] (<example>|constituent|participant|type) [of]]
sorted: >-
  (considered|regarded|recognized|identified|described|classed|classified|categorized|categorised)
  [to be|as|under|in|into]
is-of: >-
  (belong|belongs|fall|falls|fit|fits|pertain) [to|under|into|in|within] |
  represent|represents|exemplify|exemplifies
a-class: (<a>|its) [specific|particular|broader|larger] (<type>|group) [it belongs to|system]
# What only says again that a class is asked for.
as-such: >-
  ( [as|being|serving as|representing|providing|considered] (<examples>|[<a>] [specific|particular] <types>
  [or <example>]) | that (denotes|distinguishes|identifies|signifies|makes) it [as] |
  (distinguishing|making) it [as] | (in terms of|based on) [its] <types> |
  (of|in|within) <a-class> | (and|or) <is-of> )*
# What a thing can be, unlike what it can be classed by: safety, risk, size.
thing: >-
  [geographic|geographical|residential] (area|locality|location|place|settlement|community|
  neighborhood|structure|building|publication|organization|event|venue)
