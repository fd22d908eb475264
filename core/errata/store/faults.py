"""Why a store cannot be used, and whether a directory has room."""

import errno
import os
import tempfile
from pathlib import Path

from errata.resources.reasons import Reason
from errata.steps import Failure, StepError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
# With less room than this, a store counts as full.
_ROOM = 2**20
_WAITING = "Repairs wait, and carry on by themselves."


def explain(error: StepError | OSError, *, writing: bool) -> Failure:
    """Describes a store's error. A cause always gets the same words, so that statuses stay
    stable."""
    verb = "written" if writing else "read"
    if isinstance(error, StepError):
        reason, cause = error.failure.reason, error.failure.message
    else:
        reason, cause = Reason.STORE_UNREACHABLE, f"{error.strerror or error}."
        if error.errno in NO_ROOM:
            reason, cause = (
                Reason.STORE_FULL,
                "It has no space left: enlarge it, or delete something.",
            )
        elif writing and error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            reason = Reason.STORE_READ_ONLY
    return Failure(reason=reason, message=f"The store cannot be {verb}. {cause} {_WAITING}")


def require_room(directory: Path) -> None:
    """Raises OSError if the file system says that it is full or read-only. Most quotas don't
    show."""
    found = os.statvfs(directory)
    if found.f_flag & os.ST_RDONLY:
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))
    # Some that have no limit report no blocks at all.
    if found.f_blocks and found.f_bavail * found.f_frsize < _ROOM:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def try_writing(directory: Path) -> None:
    with tempfile.TemporaryFile(dir=directory) as file:
        file.write(os.urandom(_ROOM))  # Not zeros, which may take no space.
        file.flush()
        os.fsync(file.fileno())
