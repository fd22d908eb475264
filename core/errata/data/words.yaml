# Words whose meaning depends on the application that asks. A repair whose question has one
# needs context, and a rewording that adds one is not routed under a system prompt.
situational: [you, your, yours, yourself, we, our, ours, this, these, here, today, tonight, tomorrow,
  yesterday]
# Of those, the ones that point at the application itself.
addressing: [you, your, yours, yourself, we, our, ours, here]
# Situational too, unless the question names what it is about: "my Brindle password".
personal: [my, mine]
# Regular expressions for the phrases in which those words point at nobody.
idioms:
  - (can|could|would|will) you (please )?(tell|explain|say|name|remind|give|show) me
  - (can|could|would|will) you (please )?(explain|name)
  - do you (happen to )?(know|remember) (?=who|what|when|where|which|why|how|the)
  - (how|what) do (you|we) (say|spell|pronounce|call|calculate|convert)
  - thank you

# Grammar words of one or two letters. Any other word that short may be a symbol, whose case counts.
shortWords: >-
  a i am an as at be by do go he hi if in is it me my no of oh ok on or so to up us we
  ab da du er es im ob um wo zu al de el en la le lo mi se si su tu un y ce et il je ma ne ou sa

# What a reply may add to the words of the question and still be a plain statement of its answer.
copulas: [is, was, are, were, equals]
articles: [the, a, an]
