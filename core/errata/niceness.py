"""Background work that must not slow an engine on the same cores."""

import os
from contextlib import suppress
from pathlib import Path

_LOWEST = 19


def give_way() -> None:
    """Gives this process and its children the lowest priority. It must have a session of its
    own."""
    os.nice(_LOWEST)
    # Linux may share the processor between sessions first, and only then by niceness.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_LOWEST), encoding="ascii")
