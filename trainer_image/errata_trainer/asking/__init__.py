"""Putting questions to the serving engine: a repair's, the controls, and those for drafts.

Start at `asker.py`, the connection that the other modules use. `served` and `drafts` belong to the
ground step, and `controls` and `baseline` to the validate step.
"""

from errata_trainer.asking.asker import Asker, connect, open_session, together, tokens_of

__all__ = ["Asker", "connect", "open_session", "together", "tokens_of"]
