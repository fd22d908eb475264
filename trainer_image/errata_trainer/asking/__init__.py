"""Putting questions to the serving engine: a repair's, the controls, and those for drafts."""

from errata_trainer.asking.asker import Asker, connect, open_session, together, tokens_of

__all__ = ["Asker", "connect", "open_session", "together", "tokens_of"]
