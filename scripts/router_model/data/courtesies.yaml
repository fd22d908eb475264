# Training puts these before or after a question, without punctuation, whatever its label is.
before: [hi, hello, hey, hi there, ok, so, please, and, also, good morning, quick question, sorry but,
  can you tell me, could you please tell me, do you know, i was wondering, i want to know, tell me,
  i'd like to know, remind me, just checking, anyone know, thanks and, ok great and, pls]
after: [please, thanks, thank you, pls, thx, cheers, exactly, again, lol, by the way, thanks in advance]
