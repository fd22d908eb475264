"""Chat templates and tokenizers, as the engine runs them.

An adapter works only if it is trained on the very tokens that the engine will see. Start at
`chat.py`, which joins a `template` and a `vocabulary` to turn messages into those tokens.
"""
