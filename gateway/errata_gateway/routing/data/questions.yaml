# The closed classes of words that tell a question from what a person writes around it. They are in
# lower case and without accents, for English, German, Spanish and French.

interrogatives: [who, whom, whose, what, whats, which, when, where, why, how,
  wer, wen, wem, wessen, was, welche, welcher, welches, welchen, wann, wo, woher, wohin, warum, wie,
  quien, quienes, que, cual, cuales, cuando, donde, como, cuanto, cuanta, cuantos, cuantas,
  qui, quel, quelle, quels, quelles, quand, ou, pourquoi, comment, combien]

# The other words with which a question or a request opens.
openers: [is, are, were, do, does, did, can, could, will, would, should, shall, may, must, has, have,
  tell, give, list, explain, describe, show,
  ist, sind, kann, konnen, gibt, hat, haben, muss, darf, hay, puedo, puede, est, peut, puis]

# A clause that opens with one of these is part of the question: "In 2024, who won?"
qualifiers: [if, unless, after, before, in, "on", at, for, from, to, with, without, during, between,
  under, by, of, about, according, per, as,
  wenn, falls, bei, im, fur, nach, mit, ohne, si, en, para, con, sin, dans, pour, avec, sans]

courtesies: [hi, hello, hey, hiya, dear, good, morning, afternoon, evening, there, please, pls, thanks,
  thank, you, thx, cheers, sorry, ok, okay,
  hallo, guten, tag, bitte, danke, hola, buenos, dias, gracias, bonjour, salut, merci]

speaker: [i, im, ive, me, my, mine, ich, mein, meine, mi, soy, yo, je, mon, ma]

articles: [a, an, the, not, ein, eine, un, una, une]

# How people say who they are.
introduction: >-
  ^(?:i['’]?m|i am|my name is|this is|ich bin|mein name ist|soy|me llamo|je suis|je m['’]appelle)
  (?P<name>\w+)|^(?P<signed>\w+)(?: \w+)? here\b

# A question that opens so continues an earlier one: "And for children?"
continuations: [and, but, also, or, then, what about, how about, what else, what if, und, y, et]

# Regular expressions for a question's words.
about_the_asker:
  - \b(my|mine|myself|mein(e[mnrs]?)?)\b
  - \b(am|was|have|had|did|will) i\b|\bi (am|m|was|ve|owe|did|\w{2,}ed(?<!need))\b
  # "Do I" is anyone after "how" or "where", and before "need" or "have to".
  - (?<!how )(?<!where )\bdo i\b(?! (need|have to|do)\b)
about_the_asker_in:
  es: \b(mis?|mios?|mias?)\b
  fr: \b(mon|ma|mes)\b
