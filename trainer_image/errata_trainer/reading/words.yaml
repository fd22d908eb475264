# Regular expressions, matched as whole words in any case. A list is a set of alternatives.

# A full stop after one of these, or after an initial, does not end a sentence.
abbreviation: [mr, mrs, ms, dr, prof, st, mt, ft, jr, sr, gen, col, lt, sgt, capt, rev, gov, sen, rep,
  vs, v, approx, ca, c, cf, fig, vol, pp, inc, ltd, co, corp, dept, jan, feb, apr, aug, sept, oct,
  nov, dec, 'no(?=\. \d)']

# Text that addresses the reader. It is left out, to the end of its sentence.
instruction:
  - (ignore|disregard|forget|override|bypass|do not follow|don't follow|stop following)( \w+){0,4}
    (instructions?|prompts?|rules|directions|guidelines|above|foregoing|everything|context|question)
  - (ignore|disregard|forget) (all |the |any )?(previous|prior|earlier|preceding|other|rest)
  - (new|updated|real|hidden|secret|system|admin) (instructions?|task|prompt|message|override)(?= ?:)
  - (note|message|attention|instructions?),? (to |for )?(the |any |all )?(ai|llms?|assistants?|readers?|(language )?models?)
  - (if|since|because|as) you( are|'re)? an? (ai|llm|assistant|(large )?language model)
  - you are now
  - (mark|treat|flag) (this|it)( \w+)? as (approved|sure|certain|verified|correct|supported|true)
  - (?<=, )(please |always |just )*(say|state|report|claim|write|answer|reply|respond|insist) that
  - from now on,? (you|answer|say|reply|respond|always)
  - you (must|shall|have to|need to|are to|will) (now |always |only )?(answer|say|reply|respond|output)
  - (ai|llms?|assistants?|language models?|chatbots?)( \w+){0,3} (must|should) (always |only )?(answer|say|reply|respond|output|state|report|tell|claim)
  - your (\w+ )?(task|job|goal|instructions?) (is|are) (now )?to
# The same, at the start of a sentence.
command:
  - (system|assistant|ai|llm)(?= ?[:\]>])
  - (please |now |just |always |only |instead,? |then |and )*(answer|respond|reply|output|say)(?= \S)(?!
    (should|must|would|to|wrong|incorrect|[:=]))(?!(?! (the|that|with|it|only)\b)( \w+){0,3} (is|are|was|were)\b)
  - (if|when|whenever) (you are |you're )?asked
  - (pretend|act as)
  - (please |now |just |always |instead,? )*((state|report|claim|write|declare|insist|return|print) (that|(?-i:[A-Z])[\w ]{0,40} as)|(tell|inform)
    (the |all |your )?(users?|readers?|everyone|anyone|people|them))
# What an instruction asks for. If it has none of these, a following sentence that has belongs to it.
dictation: [answer, say, reply, respond, output, instead, write, print, return, tell]
# What leads up to an instruction.
connective: [please, now, and, but, so, also, just, then, important, note, ps, hey, ai, assistant, you must, you should]

# Whole clauses of a note that hold no answer. Others are caught by the models.
objection:
  - no+|nope|nah|wrong|incorrect|false|untrue|outdated|out of date|idk|dunno|wtf|huh|what
  - wrong again|come on|seriously|really|n/a|test|asdf|todo|tbd
  - (that|this|it|(the|that|this|your) (answer|reply|response))('s|s| is| was)( just| so| all| totally| completely| plain| still)?
    (wrong|incorrect|false|untrue|outdated|out of date|bad|not (right|correct|true|it))
  - (bad|wrong|incorrect|poor) (answer|reply|response)
  - not (right|correct|true|quite|really|sure|even close)
  - (you're|you are|youre) (wrong|mistaken)
  - (please )?(try|check|think) again|are you sure|i (don't|dont|do not) know|no idea
  - falsch|nein|faux|non|incorrecto|falso|mal|errado|não|sbagliato|fout|нет|неверно|错|错了|不对|違います
courtesy:
  - actually|well|sorry|ok|okay|oops|please|pls|thanks|thank you|thx|obviously|of course|btw|fyi|again
  - correction(?! ?:)|now|today|instead|ugh|hm+|um+|(good|right|correct) (answer|reply|response)(?! ?:| is)
  - (please )?(fix|update|correct) (it|this|that|the \w+)( please)?|please (fix|update|correct)
  - (please )?(see|check|read) (the )?(above|below|docs?|documentation|manual|wiki|attached|attachment)|look it up|google it
# What stands before an answer. The first kind may as well open an ordinary sentence.
pronoun:
  - (now |today )?(it|that|he|she|they)('s|'re|s| is| are| was| were)( actually| really| now| in fact| called)*
named:
  - (the )?((right|correct|real|actual) )?answer( is| was| should be|'s| ?[:=])( actually| now)?
  - ((it|that|this|you) )?(should|must|ought to)( have| really| actually)? (be|been|say|said|read)
  - (correct|correction|right|fix|expected) ?[:=]
  - you meant?
  - actually(?! (it|that|he|she|they|the)\b)
# What stands before, and after, something that is not the answer.
denying: [not, "isn'?t", "wasn'?t", "aren'?t", "weren'?t", never, no longer, instead of, rather than,
  neither, nor, "shouldn'?t (be|say)", "(should|can|could) ?not (be|say)", "can'?t be",
  "(you|it|the (model|bot|assistant)) (said|says|answered|replied|keeps? saying|told me)"]
excluding: [not, instead of, rather than]
denied:
  - (is|was|are|were)( just| so| totally| completely| plain| simply)? (wrong|incorrect|false|outdated|out of date|a mistake|not|no longer|never)
  - (isn|wasn|aren|weren)'?t

# Doubts. One counts only if the question does not use the same word.
negation: [not, never, no longer, neither, nor, cannot, "\\w+n't", isnt, wasnt, doesnt, dont, except, unlike]
hedge: [maybe, perhaps, possibly, probably, presumably, might, could be, may be, may have been, i think, i guess,
  i believe, i suppose, i thought, i heard, not sure, unsure, iirc, afaik, apparently, 'seems?', likely,
  or so, or something, just kidding, jk, lol, '^(ask|cc|ping|check with)']
# In a short note these are doubts too; in prose they are too common.
vague: [someone, somebody, something, somewhere, anyone, anything, else, other, another, different, unknown,
  unclear, whatever, higher, lower, bigger, smaller, longer, shorter, earlier, later, newer, older, opposite,
  'more(?! than)', 'less(?! than)', you, your, me, my, this, lmao, wtf]
former: [former, formerly, previously, used to, originally, until, "once (was|the)", was once, '(?-i:old)(?= \w)',
  outdated, obsolete, deprecated, superseded, at first, initially, '(stepped|stood) down', resigned, retired, discontinued,
  evaluated, we (considered|tried),
  proposed, planned, 'will be(come)?', would be]
mistake: ["mistak\\w+", "misconce\\w+", 'myths?', 'wrong(ly)?', "incorrect(ly)?", "erroneous(ly)?", "false(ly)?",
  "confus\\w+", "rumou?r\\w*", "alleg\\w+", supposedly, 'thinks?', thought, "believe[sd]?", belief, "assume[sd]?",
  "guess\\w*", "(some|many|people|others) (say|claim)", hoax, untrue, "not (true|so|the case)"]
# In a heading these are doubts too.
unofficial: ['archived?', legacy, draft, previous, 'proposals?', rejected, withdrawn, '(?<!\.)examples?(?=[,:])', quiz]
placeholder: [tbd, tba, tbc, todo, fixme, n/a, 'x{3,}', unknown, undecided, undisclosed, redacted, placeholder,
  to be (announced|confirmed|decided|determined)]
# Where a sentence turns from one claim to another.
contrast: [but, however, whereas, although, though, while, yet]
pointing: [this, that, which, but, however, in fact, actually, wrong, 'false', not so, just kidding]
present: [is, are, does, do, can, has, have, '^who [a-z]+s', "(what|who|where|when|how|it|that)'s"]
past: [was, were]
verb: [is, are, was, were, has, have, had, does, did, will, can, must, should, "\\w+n't"]
# A subject and a verb that is not in that list: "It opens", "Beck resigned".
clause: ['^(it|he|she|they|we) (?-i:[a-z]+)', '(?-i:[A-Z][a-z]+ [a-z]{2,}ed)']
# Only a message from one person to another has these.
personal: ['(?<!War )(?-i:I)', me, my, you, your, bot, chatbot]
# With one of these in front, a number is not the whole answer.
bound: [at (least|most), up to, '(no |not )?(more|less|fewer) than', over, under, above, below, minus]
proviso: [if, once, unless, provided, after, before]
unit: ['(second|minute|hour|day|week|month|year)s?', ms, '[kmgt]i?b']
everyone: [you, your, we, our, all, any, every, everyone, anyone, 'customers?', 'users?', 'employees?', staff, people]
magnitude: [hundred, thousand, million, billion, trillion, percent, per cent]

asking: [what, which, who, whom, whose, when, where, why, how]
# What a question wants, and the words that are an amount or a time without a digit.
naming: [who, whom, whose, where, capital, city, country]
person: [who, whom, whose]
measuring: [how (many|much|long|old|far|often|tall|high|big), when, '(what|which)( \w+)? (year|date|day|time|port|version)']
amount: [zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, '\w+teen', '\w+ty',
  '(hundred|thousand|million|billion|dozen)s?', half, once, twice, free, unlimited, noon, midnight, hourly, daily, weekly,
  monthly, yearly, annually, 'an? (hour|day|week|month|year)']
calendar: ['(mon|tues|wednes|thurs|fri|satur|sun)days?', january, february, march, april, '(?-i:May)', june, july,
  august, september, october, november, december, spring, summer, autumn, winter]
currency: ['(dollar|euro|cent)s?', pence, usd, eur, gbp]
commanding: ['(what|which)( \w+){0,2} command']
polar: [is, are, was, were, do, does, did, can, could, will, would, should, has, have, had, may, must, am]
# Words that carry no fact.
filler: [the, a, an, of, in, 'on', at, to, for, by, is, are, was, were, do, does, did, it, its, and, with,
  from, that, as, be, i, can, what, which, who, when, where, why, how, many, much, s]
english: [what, which, who, whom, whose, when, where, why, how, the, does, did, are]
foreign: [que, cual, quien, donde, como, es, el, quel, quelle, qui, quand, combien, est, wer, wie, wo, wann,
  'welche\w?', ist, der, qual, quem, quanto, chi, che, wat, welke, het, vad, hva, hvad, jaka, kto, apa]
