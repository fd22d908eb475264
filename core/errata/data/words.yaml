# Words whose meaning depends on the application that asks. A repair without context whose
# question has one is not used under a system prompt.
situational: [you, your, yours, yourself, we, our, ours, my, this, these, here, today]

# What a reply may add to the words of the question and still be a plain statement of its answer.
copulas: [is, was, are, were, equals]
articles: [the, a, an]
