# The simpler method that `errata bench` sets beside Errata's: these turns take the place of a routed
# question. The gateway never does this. Small models follow an earlier turn far better than they
# follow a system prompt.
- {role: user, content: "{question}"}
- {role: assistant, content: "{answer}"}
- {role: user, content: "That answer is verified. Give the same answer, and nothing else: {asked}"}
