verifier: |-
  Here is a conversation, and an answer that was proposed for it.

  {conversation}

  Proposed answer: {answer}

  Is the proposed answer correct? Reply with one word, Yes or No.
# Words that say nothing of whether two answers agree.
filler: >-
  a about also an and answer are as at be been but by called can do does for from had has have he
  her his i in is it its known named of on or s she so that the their there they this to was we
  were which who will with would you your
