# A heading with one of these words, or a misspelling of one, may be meant as that field.
rivals:
  answer: [answer, reply, response, correct, corrected, correction]
  question: [question]
  approved: [approved, approval, unapproved]
  expires: [expires, expiry, expiration, until]
  withdrawn: [withdrawn]
  applications: [application, app]
  paraphrases: [paraphrase, wording]
  exclusions: [exclusion]

# With one of these words, it only says something about the field: "Approved by", "Question ID".
about: [by, id, number, count, owner, author, approver, answered, source, type, category, link, url]

# So it does with one of these, unless the field is itself a time: "Approved on", but "Expires on".
times: [at, "on", date, time]

# What other tools call the question and the answer: Dify in Chinese, and FastGPT's two exports.
pairs:
  - [问题, 答案]
  - [q, a]
  - [index, content]
