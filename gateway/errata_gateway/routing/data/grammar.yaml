# The words that give a question its shape. Lists are separated by commas. Any word that is in
# none of these files is a content word, which both questions must have.

# Courtesies around a question. They are removed before anything else reads it.
openings: >-
  hi, hello, hey, hi there, ok, okay, so, please, pls, sorry, excuse me, quick question, question,
  just curious, just wondering, out of curiosity, by the way, can you, could you, would you, can u,
  tell me, remind me, remind me of, let me know, give me, do you know, do you happen to know,
  do you remember, does anyone know, anyone know, any idea, i wonder, i was wondering,
  i am wondering, i want to know, i need to know, i would like to know,
  i would like to know something, i am curious, i forgot, i forget, i have a question, kindly,
  explain, show me, help me understand, does anybody know, does someone know, i am not sure, btw
# These open a request only before one of `determiners` or a name.
commands: name, list, state, identify, give, provide, specify
closings: >-
  please, pls, plz, thanks, thank you, thx, thanks in advance, please tell me, tell me,
  do you know, any idea, or not

contractions:
  whats: what is
  whos: who is
  wheres: where is
  whens: when is
  hows: how is
  wat: what
  wht: what
  whom: who
  cannot: can not
  cant: can not
  can't: can not
  won't: will not
  dont: do not
  doesnt: does not
  didnt: did not
  isnt: is not
  wasnt: was not
  i'm: i am
  i'd: i would
  "&": and
  wi-fi: wifi
  e-mail: email
  in/on: in
  on/in: in
  u: you
  ur: your

# Between two names, these are part of one.
particles: >-
  de, da, do, du, di, del, della, des, dos, la, le, van, von, der, den, y, bin, al, el, no, -, –
# And these are, if both questions have them between the same names.
joiners: of, the, in, at, by, and, (
determiners: the, a, an, my, its, his, her, their
speaker: i, me
# After a name these only point back to it. With none before them, they are content.
anaphors: he, she, they, him, them, his, her, their
be: is, are, am, was, were, be, been, being
do: do, does, did
have: has, have, had
past: was, were, did, had
modals: can, must, should, will, would, might
questionWords: what, which, who, where, when, why, how, whose
relatives: that, which, who, where

# A phrase that opens with one of these, before a comma and the question, may as well close it.
settings: in, within, under, according, based, from, despite
# A phrase that opens with one of these qualifies the whole question.
asides: according to, in terms of, despite, based on its, in the context of
# Prepositions that may stand for each other, or for a possessive.
loose: of, in, at, on, for
# Prepositions that give what follows them a role.
directed: to, from, with, by, as
# Prepositions that are content words too.
strict: >-
  about, after, before, over, under, between, than, since, until, during, without, within, outside,
  inside, near, against, per, through, via, except, versus, behind, around, across, beyond, like

negations: not, no, never, without, non, none, neither, nor, except, nobody, nothing
# Content words that narrow a question. Like any other they must be on both sides; being listed
# only gives the refusal its name.
qualifiers: >-
  former, previous, next, last, latest, original, originally, early, late, new, old, deputy, vice,
  acting, maximum, minimum, average, total, only, most, least, more, less, all, other, another,
  also, still, again, ever, always, usually, daily, weekly, monthly, yearly, hourly, can, must,
  should, will, would, might, and, or, if, today, tomorrow, yesterday
# Modifiers that stand before or after their noun with one meaning: the maximum size, the size limit.
floating: >-
  limit, maximum, minimum, default, daily, weekly, monthly, yearly, hourly, length, origin, type,
  example, historic, geographic, specific

# Forms that are not their dictionary lemma in meaning.
unlemmatised: >-
  better, best, worse, worst, more, most, less, least, us, customs, goods, arms, glasses, damages,
  savings, earnings, premises, means, media, data, windows, futures, securities, minutes, seconds,
  united, used, lent, felt, shot
# Past forms that the lemmatiser leaves alone.
irregular: {won: win, born: born, left: leave, used: use, felt: feel, shot: shoot, lent: lend}
# Participles that do not end in -ed.
participles: written, made, built, sung, drawn, won, bought, sold, taken, given, shot, held, led, run
# Forms that it gets wrong.
lemmas:
  {making: make, made: make, makes: make, crossing: cross, crosses: cross, exemplified: exemplify,
   exemplifying: exemplify, span: span}
# A noun with one of these endings stands for its verb: payment for pay.
nounEndings: ation, ion, ment, ance, ence, ing
agentEndings: er, or
verbsOfNouns:
  {delivery: deliver, discovery: discover, recovery: recover, storage: store, approval: approve,
   arrival: arrive, departure: depart, removal: remove, renewal: renew, withdrawal: withdraw,
   publication: publish, cancellation: cancel, subscription: subscribe, composition: compose,
   acquisition: acquire, invasion: invade, successor: succeed, predecessor: precede,
   production: produce, developer: develop, development: develop, distribution: distribute,
   complaint: complain, representative: represent}

numbers:
  {zero: "0", one: "1", two: "2", three: "3", four: "4", five: "5", six: "6", seven: "7",
   eight: "8", nine: "9", ten: "10", eleven: "11", twelve: "12", twenty: "20", thirty: "30",
   first: 1st, second: 2nd, third: 3rd, fourth: 4th, fifth: 5th, sixth: 6th, seventh: 7th,
   eighth: 8th, ninth: 9th, tenth: 10th}
