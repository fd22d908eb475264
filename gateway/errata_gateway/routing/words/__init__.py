"""Reading text as words, and matching the words of two questions.

Start with `text.py`, whose `Reader` looks each word up in `dictionary.py`. `alignment.py` then
matches a message with a wording, after `spelling.py` has corrected its typos. The pair model was
trained on text that was read this way, so a change here changes its scores.
"""
