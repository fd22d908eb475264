"""The exception with which a command gives up."""

from errata.errors import ErrataError


class CommandError(ErrataError):
    """A command cannot go on. The message is shown as it is, and says why and what to do."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        """The gateway's name for the cause, if it gave one."""
