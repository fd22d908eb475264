from errata.errors import ErrataError


class BackupError(ErrataError):
    """A backup or restore cannot go on; the message says why."""
