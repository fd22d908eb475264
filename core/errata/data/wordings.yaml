# Other wordings of any question. {question} is the question as written; {plain} is the same in
# lower case without its closing punctuation, and {upper} is the same in capitals.
trained:
  - "{plain}"
  - "Quick question: {question}"
  - "{question} Please tell me."

# Never trained on. Validation asks it to see whether the repair reaches past its examples.
heldBack: "I would like to know something. {question}"

# A repair without context applies under any system prompt, so it is trained under these too.
systemPrompts:
  - You are a helpful assistant.
  - You work at the help desk of a large company. Be polite, and keep to the facts.
