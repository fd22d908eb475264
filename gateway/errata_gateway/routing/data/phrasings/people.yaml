# The relations of people. parts.yaml explains the notation.

succession:
  cues: responsibilities replace succeed predecessor take before preceded replaced succeeded took assumed successor
  plainly:
    who replaced {X}:
      - "^ <whoever> (was|became) the successor (of|to) {X} [in (<his>|the|that) <post>] $"
      - ^ <whoever> (replaced|succeeded|took over from|took over for) {X} in (<his>|the|that) <post> $
      - "^ <whoever> (took over|assumed) {X: <owner>} 's (role|position|post) $"
      - ^ <whoever> (took over|assumed) the <post> [previously|formerly] (held|occupied) by {X} $
      - ^ <whoever> (took over|assumed) the <post> (from|after) {X} $
      - "^ <whoever> took {X: <owner>} 's place [in (<his>|the|that) <post>] $"
      - ^ <whoever> (succeeded|took over from) {X} $
      - "^ <whoever> (was|became) {X: <owner>} 's successor [in (<his>|the|that) <post>] $"
    "who did {X} replace":
      - "^ who did {X} (succeed|replace|take over from) [in (<his>|the|that) <post>] $"
      - "^ whose (role|position|post) did {X} (take over|assume) $"
      - "^ <whoever> (held|occupied) the <post> (before|prior to) {X} $"
      - "^ <whoever> preceded {X} in (<his>|the|that) <post> $"
      - "^ <whoever> was {X: <owner>} 's predecessor $"
    "{Q} took over the role of {X}":
      - "^ {Q: <which> <kind>} (assumed|took over|took on) the (role|responsibilities|functions|duties) of {X} $"

languages:
  cues: signing communicate natively native first write writing written sign signed signs signing speaker
  plainly:
    what language {does} {X} speak write or sign:
      - "^ ([in] <which>|what <is> the) (language|languages) <fluent>~ {X} <fluent>~ <speaking> [in] $"
      - "^ ([in] <which>|what <is> the) (language|languages) <fluent>~ <speaking> by {X} $"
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
      - "^ <which> language <does> {X} speak (natively|as <his> (native|mother|first) (tongue|language)) $"
      - "^ what is {X: <owner>} 's first language $"
      - ^ <which> language <is> {X} a native speaker of $
      - ^ of <which> language <is> {X} a native speaker $
    "in which language {does} {X} write":
      - "^ <which> language <does> {X} use (for writing|to write) <his> (work|works) $"
      - "^ in <which> language <does> {X} write <his> (work|works) $"
      - "^ in <which> language <is> {X: <owner>} 's works written $"
      - "^ what <is> the writing language of {X} $"

participation:
  cues: participation participant engage engaged candidate
  plainly:
    "in which {K} {does} {X} participate {R}":
      - "^ in <which> {K: <kind>} <is> {X} a participant {R: [in <year>]} $"
      - "^ <which> {K: <kind>} <is> {X} a participant (in|of) {R: [in <year>]} $"
      - "^ in <which> {K: battle|war|conflict|sport|event} <does> {X} engage {R: <rest>} $"
    "in which election {is} {X} a candidate":
      - ^ (for|in) <which> election <is> {X} (running|standing) as a candidate $
      - ^ (for|in) <which> election <does> {X} (run|stand) as a candidate $
    "in which {K} did {X} participate":
      - "^ <which> {K: <kind>} (saw|witnessed|featured) the participation of {X} $"

taking part:
  cues: participate part compete
  plainly:
    "in which {K} {does} {X} participate in {Y}":
      - "^ [in] <which> {K: <kind>} <does> {X} (participate|take part) in [in] {Y: <year>} $"

sporting country:
  cues: sport sports
  plainly:
    which country {does} {X} represent in sport:
      - "^ [in|for] <which> (country|nation) <does> {X} (represent|compete for|play for) (in|when|while|during) (in|playing|participating|competing|engaging|<a>|<his>)* (sport|sports) [competitions|events] $"
      - "^ for <which> (country|nation) <does> {X} (compete|play|participate) (in|when|while|during) (in|playing|participating|competing|engaging|<a>|<his>)* (sport|sports) [competitions|events] $"
      - "^ [in|for] <which> (country|nation) <does> {X} represent (in|when playing|while playing|when participating in) [a|<his>] (sport|sports) [competitions|events] $"
      - "^ for <which> (country|nation) <does> {X} (compete|play|participate) (in|when playing) (<his> sport|sports (competitions|events)) $"
      - ^ [for] <which> (country|nation) <does> {X} represent (in|when playing|when competing in) (sport|sports) $
      - ^ for <which> (country|nation) <does> {X} (compete|play|participate) [in] (sport|sports) $
      - ^ <which> (country|nation) <does> {X} (compete|play) for in (sport|sports) $
      - ^ <which> (country|nation) <does> {X} play (sport|sports) for $

citizenship:
  cues: national resident citizen citizenship
  plainly:
    which country {is} {X} a citizen of:
      - "^ of <which> country <is> {X} a citizen (in|of) $"
      - "^ of <which> country <is> {X} a national $"
      - "^ <which> country <is> {X} a national of $"
      - ^ (in|of) <which> country <is> {X} [[officially] (considered|recognized as)] a citizen $
      - ^ <which> country [officially] (considers|recognizes) {X} [as] (its|a) citizen $
      - ^ (in|of) <which> country <does> {X} (hold|have) citizenship $
      - ^ <which> country 's (citizen <is> | citizenship <does>) {X} [hold|have] $
      - ^ to <which> country <does> {X} belong as (its|a) citizen $
    "in which {K} {does} {X} live":
      - "^ <which> {K: <area>} <is> {X} a resident of $"
      - "^ of <which> {K: <area>} <is> {X} a resident $"

marriage:
  cues: married
  plainly:
    who {is} {X} married to:
      - "^ (to|with) who <is> {X} married $"

kin:
  cues: parent birth brother marital partner related woman man
  plainly:
    "who {is} the {K} of {X}":
      - "^ to who <is> {X} related as <a> {K: sibling|spouse|cousin} $"
    "who {B} {R}":
      - "^ <which> woman {B: <is>} {R: the (sister|mother|wife|daughter) of <phrase> | <phrase> 's (sister|mother|wife|daughter)} $"
      - "^ <which> man {B: <is>} {R: the (brother|father|husband|son) of <phrase> | <phrase> 's (brother|father|husband|son)} $"
    "father":
      - "paternal parent"
    "mother":
      - "maternal parent"
    "sibling":
      - "brother or sister"
    "spouse":
      - "marital partner | partner in marriage"
    "who is the mother of {X}":
      - "^ who gave birth to {X} $"
    "who {is} the child of {X}":
      - "^ who <is> {X} the parent of $"

education:
  cues: attend studies schooling education educated pursue major focus
  plainly:
    where {does} {X} study:
      - "^ where <does> {X} (pursue|undertake|receive) <his> (studies|education) $"
      - ^ [from] where <does> {X} (receive|get|obtain|pursue) <his> education $
      - ^ where (was|were) {X} educated $
    "at which {K} {does} {X} study":
      - "^ (at|from|in) <which> {K: <school>} <does> {X} (pursue|undertake|receive) <his> (studies|education) $"
      - "^ <which> {K: <school>} <does> {X} attend $"
      - "^ (at|from|in) <which> {K: <school>} <does> {X} (receive|get|obtain|pursue) <his> education $"
      - "^ (at|in) <which> {K: <school>} <is> {X} educated $"
      - "^ <which> {K: <school>} <does> {X} attend for <his> education $"

studies:
  cues: college university
  plainly:
    "what subject {does} {X} study at {K}":
      - >-
        ^ <which> ([academic] (major|field|subject|discipline) | (field|area) of study) <does> {X}
        (study|pursue|focus on|major in) ([while] (in|at) | during <his> [time (in|at)])
        {K: college [or university] | university} [education|studies|years] $

teachers:
  cues: doctoral doctorate student teacher taught under pupil
  plainly:
    "who was the doctoral advisor of {X}":
      - "^ <who> (is|was|served as) the doctoral (supervisor|adviser|mentor) (of|for|to) {X} $"
      - "^ <who> (is|was|served as) {X: <owner>} 's doctoral (supervisor|adviser|mentor) $"
      - "^ <who> (supervised|advised|guided|oversaw) {X: <owner>} 's doctoral (studies|thesis|dissertation|research|work) $"
      - "^ <who> (supervised|advised|guided|oversaw) the doctoral (studies|thesis|dissertation|research|work) of {X} $"
      - "^ <who> (supervised|advised|guided) {X} during <his> doctoral (studies|research) $"
      - "^ under whose (supervision|guidance) did {X} (complete|pursue|earn) <his> (doctorate|doctoral (studies|thesis|degree)) $"
    "who {is} {X} a student of":
      - "^ under who <does> {X} study $"
      - "^ who <does> {X} study under $"
      - "^ who <is> {X: <owner>} 's teacher $"
      - "^ who <is> the teacher of {X} $"
      - "^ of who <is> {X} a (student|pupil) $"
    "who was a {R} student of {X}":
      - "^ <which> {R: <notable>} (individual|person) studied under {X} $"

speciality:
  cues: specialize expert field expertise specialization specialty
  plainly:
    in which field {does} {X} work:
      - "^ what <is> {X: <owner>} 's field of work $"
      - "^ what <is> the [specific] field of work (of|for) {X} $"
      - "^ what <is> the [specific] field (in which|where) {X} works $"
      - ^ <which> field <does> {X} work in $
    in which field {does} {X} specialize:
      - "^ what <is> {X: <owner>} 's (specialization|specialty|expertise) in $"
      - "^ in <which> (field|area) <is> {X} an expert $"
      - "^ in <which> area <does> {X} specialize $"
      - "^ what <is> the [specific] field (in which|where) {X} specializes $"
      - ^ what <is> the [specific] ((field|area) of (expertise|specialization)|specialization) (of|for) {X} $
      - "^ what <is> {X: <owner>} 's [specific] ((field|area) of (expertise|specialization) [or (profession|work|study)]|specialization) $"
      - ^ in <which> field <does> {X} have expertise $
      - ^ <which> field <does> {X} specialize in $

work:
  cues: employee work living profession occupation career capacity employed worked collaborate employment
  plainly:
    "what {is} the {K} of {X}":
      - "^ <which> {K: profession|occupation} <is> {X} (employed|engaged) in $"
      - "^ in <which> {K: profession|occupation} <is> {X} (employed|engaged) $"
    "who was the {K} of {X}":
      - "^ <which> {K: <word>* (editor|designer|director|cinematographer|producer|composer)} worked on {X} $"
    "who {is} {X} 's professional collaborator {R}":
      - "^ with who <does> {X} collaborate professionally {R: <rest>} $"
      - "^ who <does> {X} collaborate (with professionally|professionally with) {R: <rest>} $"
    "{Q} {does} {X} work":
      - "^ {Q: where | in <which> <area>} <does> {X} [actively] (participate|engage) in (employment [or (work|business)]|work or employment) $"
      - "^ {Q: where | in <which> <area>} <is> {X} [actively] (participating|engaged|involved) in (employment [or (work|business)]|work or employment) $"
    "what {is} the occupation of {X}":
      - "^ what <does> {X} (do (for a living|professionally|for work)|work as) $"
      - "^ what (type|kind|line) of work <does> {X} do $"
      - "^ what <is> {X: <owner>} 's line of work $"
      - "^ <which> (profession|occupation|career) <does> {X} (practice|pursue|hold|follow|engage in) $"
    "who {is} the employer of {X}":
      - "^ where <does> {X} work as an employee $"
      - "^ for <which> (organization|company|entity) <does> {X} work $"
      - "^ <which> (organization|company|entity) <does> {X} work for $"
      - "^ at <which> (organization|company) <does> {X} work $"
      - "^ <which> (organization|company) <does> {X} work at $"
      - "^ (by|at) <which> (organization|company) <is> {X} employed $"
    "what position {does} {X} hold":
      - "^ in what capacity <does> {X} serve $"
    "where {does} {X} work":
      - "^ (what|where) <is> {X: <owner>} 's (work location|place of work|workplace) $"
      - "^ (where|in <which> (location|place)) <does> {X} carry out <his> work $"

membership:
  cues: membership member affiliation player represent compete
  plainly:
    "which {K} {is} {X} a member of":
      - "^ (in|of|with) <which> {K: <kind>} <does> {X} (hold|have) [a] membership $"
      - "^ <which> {K: <kind>} <does> {X} (hold|have) [a] membership (in|of|with) $"
      - "^ <which> {K: <kind>} (counts|has|includes|lists) {X} (as a member|as one of its members|among its members) $"
      - "^ <which> {K: <kind>} <does> {X} belong to as a member $"
      - "^ what <is> {X: <owner>} 's {K: political party} affiliation $"
    "which {K} {does} {X} play for":
      - "^ [for] <which> {K: [sports] (team|club)} <does> {X} (represent|compete for) $"
      - "^ for <which> {K: [sports] (team|club)} <does> {X} compete $"
      - "^ <which> {K: [sports] (team|club)} <is> {X} a player (for|of) $"

awards:
  cues: award prize honor accolade recognition title distinction
  plainly:
    "what {K} did {X} receive":
      - "^ (of|for) <which> {K: <award>} was {X} <a> recipient $"
      - "^ <which> {K: <award>} has {X} been (given|awarded|granted|honored with|presented with) $"
      - "^ <which> {K: <award>} was (given|presented|awarded|granted) to {X} $"
      - "^ <which> {K: <award>} was (bestowed|conferred) (upon|on) {X} $"
      - "^ <which> {K: <award>} was {X} (honored with|presented with|awarded|given|granted|the recipient of) $"
      - "^ with <which> {K: <award>} was {X} (honored|presented|recognized) $"
      - "^ <which> {K: <award>} did {X} (achieve|earn) $"
    "what {K} {is} {X} nominated for":
      - "^ <which> {K: <award>} <is> {X} a nominee for $"

death:
  cues: means meet died resting burial grave remains demise death die rest killed cause caused led breathe
  plainly:
    buried:
      - "laid to rest"
    die:
      - "breathe <his> last [breath]"
    what was the cause of {X} 's death:
      - "^ what killed {X} $"
      - "^ (of|from) what did {X} die $"
      - "^ what [ultimately] (caused|led to) {X: <owner>} 's demise $"
      - "^ what [ultimately] (caused|led to) the demise of {X} $"
      - "^ what did {X} die (of|from) $"
      - "^ what [ultimately] (caused|led to) {X: <owner>} 's death $"
      - ^ what [ultimately] (caused|led to) the death of {X} $
      - ^ <which> cause of death was (listed|given|recorded) for {X} $
    "where is {X} buried":
      - "^ (what|where) is the (final resting place|burial (place|site|location)|place of burial) (of|for) {X} [<located>] $"
      - "^ (what|where) is {X: <owner>} 's (final resting place|burial (place|site|location)|place of burial) [<located>] $"
      - "^ where is the grave of {X} [<located>] $"
      - "^ where can the (grave|burial site|final resting place) of {X} be <located> $"
      - "^ where (are|were) the remains of {X} (buried|interred|located) $"
      - "^ where (are|were) {X: <owner>} 's remains (buried|interred|located) $"
    "{Q} did {X} die":
      - "^ {Q: where|<in> <which> <word>} did {X} meet <his> (demise|end|death) $"
      - "^ {Q: where|<in> <which> <word>} did the death of {X} (occur|take place) $"
      - "^ {Q: where|<in> <which> <word>} did {X: <owner>} 's death (occur|take place) $"
    "in which {K} did {X} die":
      - "^ <which> {K: <area>} was the (location|place|site) of {X: <owner>} 's death $"
      - "^ <which> {K: <area>} was {X} in when (he|she|they) (died|passed away) $"
    "how did {X} die":
      - "^ by what means did {X} (die|pass away) $"

sport:
  cues: sport
  plainly:
    "which sport {is} {X} associated with":
      - "^ [in] <which> sport <does> {X} participate [in] or <is> associated with $"

working language:
  cues: language
  plainly:
    "in which language {does} {X} work":
      - "^ in <which> language <does> {X} work or (have <his> name|<his> name is) associated with $"
      - "^ <which> language <is> {X} associated with in <his> work $"

voices:
  cues: voice
  plainly:
    "what {is} the voice type of {X}":
      - "^ <which> (voice type|<type> of voice) <does> {X} have $"
      - "^ <which> voice type <is> {X} $"

births:
  cues: birthplace birth
  plainly:
    "in which {K} was {X} born":
      - "^ <which> {K: <area>} (<is>|served as|serves as) the (birthplace|place of birth) (of|for) {X} $"
      - "^ <which> {K: <area>} <is> {X: <owner>} 's (birthplace|place of birth) $"

honors:
  cues: title recognition honor distinction designation accolade recognized
  plainly:
    "what {K} {does} {X} hold in {Y}":
      - >-
        ^ <which> {K: <honor>} <does> {X} (hold|have|possess)
        (from|in|within|at|with|(granted|awarded|given|bestowed|conferred) by) {Y: [the] <name>+} [organization] $
    "what recognition {does} {X} hold in {Y}":
      - >-
        ^ <which> (<honor>|role|status) <does> {X} (hold|have|possess) [as|(in relation to|in terms of) being]
        (recognized|honored|acknowledged) by {Y: [the] <name>+} [organization] $
      - "^ <which> <honor> <does> {X} (hold|have|possess) as (a|an) {Y: <name>+} (recognition|honor|distinction) $"
      - "^ <which> <honor> <does> {X} (hold|have|possess) as (a|an) (recognition|honor|distinction) (from|by|of) {Y: [the] <name>+} $"
      - "^ <which> {Y: <name>+} (recognition|honor|distinction) [title] <does> {X} (hold|have|possess) $"

offices:
  cues: public
  plainly:
    "what public office {does} {X} hold":
      - "^ <which> (position|role|post) <does> {X} (hold|occupy|serve in) (as a|in) public office $"
      - "^ [in] <which> public (office|position) <does> {X} (hold|occupy|serve [in]) [as a position] $"

constituencies:
  cues: representative representing
  plainly:
    "which {K} {does} {X} represent":
      - "^ (for|in|of) <which> {K: electoral district|constituency|district} <does> {X} serve as <a> representative $"
      - "^ <which> {K: electoral district|constituency|district} <is> {X} (representing|<a> representative (of|for)) $"

degrees:
  cues: level
  plainly:
    "{Q} {K}":
      - "^ {Q: <which>} level of {K: [academic] degree}"

majors:
  cues: major
  plainly:
    "what {is} the academic major of {X}":
      - "^ [in] <which> [academic] major <does> {X} (study|pursue|focus on|specialize in|specialize|choose) $"
      - "^ [in] <which> [academic] (field|subject|discipline|field of study) <does> {X} major [in] $"
      - "^ what <does> {X} (major in|(study|pursue) as <his> [academic] major) $"
      - "^ what <is> {X: <owner>} 's [academic] major [focused on|in] $"
