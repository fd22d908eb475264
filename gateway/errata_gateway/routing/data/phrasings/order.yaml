# One word order for the same words, so that a long subject that is misread is misread alike.
# These run last, and drop no content word. parts.yaml explains the notation.

clefts:
  cues: what
  plainly:
    "which {K} {B} {X} {V} {P}":
      - >-
        ^ what <is> the [name of the] {K: <kind>} {P: <preposition>} which {X} {B: <is>}
        {V: <participle>} $
      - >-
        ^ what <is> the [name of the] {K: <kind>} (that|which) {X} {B: <is>} {V: <participle>}
        {P: <preposition>} $
    "which {K} does {X} belong to":
      - "^ what is the [name of the] {K: <kind>} (that|which) {X} belongs to $"
      - "^ what is the [name of the] {K: <kind>} to which {X} belongs $"

prepositions:
  cues: what which
  plainly:
    "which {K} {B} {X} {V} {P}":
      - "^ {P: <preposition>} <which> {K: <kind>} {B: <is>} {X} {V: <participle>} $"
      - "^ <which> {K: <kind>} {B: <is>} {X} {V: <participle>} {P: <preposition>} $"
    "which {K} {does} {X} belong to":
      - "^ to <which> {K: <kind>} <does> {X} (belong|pertain) [to] $"
      - "^ <which> {K: <kind>} <does> {X} (belong|pertain) to $"
      - "^ of <which> {K: <kind>} <is> {X} a (member|part) $"
      - "^ <which> {K: <kind>} <is> {X} [a] (member|part) of $"
      - "^ <which> {K: <kind>} <is> {X} included in $"

possessives:
  cues: "'s"
  plainly:
    "{Q} {B} the {K} of {X}":
      - "^ {Q: what|who} {B: <is>} {X: <name>+ [of [the] <name>+]} 's {K: <kind>} $"
