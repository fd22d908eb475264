# The closed classes of words that the vetoes need, in lower case and without accents.

negations:
  en: [not, "no", never, cannot, without, unable, non, neither, nor, none, except, dont, doesnt,
    didnt, cant, wont, isnt, arent, wasnt, werent, hasnt, havent, shouldnt, couldnt]
  de: [nicht, kein, keine, keinen, keinem, keiner, keines, nie, niemals, ohne, ausser]
  es: ["no", nunca, jamas, sin, ningun, ninguna, excepto]
  fr: [pas, jamais, sans, aucun, aucune, sauf, non]

# The word before the agent of a passive verb.
agents: {en: by, de: von, es: por, fr: par}

# From two upwards. The word for one is also an article or a pronoun.
numbers:
  en: [two, three, four, five, six, seven, eight, nine, ten, eleven, twelve]
  de: [zwei, drei, vier, funf, sechs, sieben, acht, neun, zehn, elf, zwolf]
  es: [dos, tres, cuatro, cinco, seis, siete, ocho, nueve, diez, once, doce]
  fr: [deux, trois, quatre, cinq, six, sept, huit, neuf, dix, onze, douze]

# What a follow-up says in place of its subject. The pointers often stand for nothing: "is there".
pronouns: [it, its, they, them, their, he, she, him, his, her, dafur, davon, damit]
pointers: [that, this, those, these, one, there, es, eso, esto, ca, cela]
