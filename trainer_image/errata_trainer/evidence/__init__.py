"""Finding the passages of documents and web pages that may answer a question.

Start at `steps/evidence.py`, which calls these modules in order. `documents` and `search` get the
texts, `formats` turns them into lines, `passages` cuts them up, and `matching` picks a few passages
for the `reading` package. Then `relevance`, `answers` and `web` weigh what was read, and `findings`
writes the outcome. `terms` is how they all compare words.
"""
