# The shapes of the prompts in which RAG frameworks wrap a question, as regular expressions.
# They ignore case, and a dot matches a line break. A message must have one of the `openings`
# near its start, which tells it from a prompt that grades, rewrites or summarises a question.
#
# (?>.*X) is the last X in the message, and (?>.*?X) the first. Neither backtracks, so the time is
# linear, and a label inside the retrieved text is never taken for the question's.

# LlamaIndex's query engine.
- openings: ['\A\s*context information\b']
  shape: (?>.*\banswer the (?:query|question)\.\s*query:)(?P<question>.{1,2000}?)\n\s*+answer:\s*\Z

# Its further rounds, when the retrieved text does not fit one prompt: for chat, and for completion.
- openings: ['\brefining existing answers\b']
  shape: (?>.*\nquery:)(?P<question>.{1,2000}?)\noriginal answer:.*\nnew answer:\s*\Z
- openings: ['\A\s*the original query\b']
  shape: '[^\n:]{1,60}:(?P<question>.{1,2000}?)\n[^\n]{0,40}existing answer:.*\nrefined answer:\s*\Z'

# Open WebUI, which puts the user's message after the retrieved text. Older versions also
# repeat it between tags.
- openings: ['\A\s*#* ?task:\s*respond\b[^\n]{0,40}\bquery\b[^\n]{0,40}\bcontext\b']
  shape: (?>.*\n</context>)(?:\s*<user_query>(?P<repeated>.{1,2000}?)</user_query>)?(?P<question>.{0,2000})\Z

# LangChain's RAG prompt, with the question before the retrieved text.
- openings: &answer-from-context
    - \b(context|documents)\b[^\n]{0,40}\bto answer\b
    - \banswer\b[^\n]{0,40}\b(based|using)\b[^\n]{0,40}\bcontext\b
  shape: (?>(?:(?!\bcontext:).){1,600}?\bquestion:)(?P<question>.{1,2000}?)\n\s*context:.*\n\s*answer:\s*\Z

# LangChain's retrieval chains and tutorials, with the question last.
- openings: *answer-from-context
  shape: (?>.*\n[ \t]*question:)(?P<question>.{1,2000}?)(?:\n\s*+(?:helpful )?answer:)?\s*+\Z
