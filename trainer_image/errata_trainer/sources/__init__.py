"""Where a checkpoint comes from: the Hugging Face Hub, S3, a claim or a directory.

Start at `source.py`, which says what each of them provides.
"""

from pathlib import Path

from errata import steps
from errata_trainer.sources.directory import DirectorySource
from errata_trainer.sources.source import Source, not_found


def open_source(uri: str, scratch: Path, commit: str | None = None) -> Source:
    """Opens the source at an address. `commit` pins a source on the Hub."""
    scheme, _, rest = uri.partition("://")
    if scheme == "hf":
        from errata_trainer.sources.hub import HubSource

        return HubSource(rest, commit, scratch)
    if scheme == "s3":
        from errata_trainer.sources.s3 import S3Source

        return S3Source(uri)
    if scheme == "file":
        return DirectorySource(uri, Path(rest), Path("/"))
    if scheme != "pvc":
        raise not_found(f"{uri} is not an hf://, s3://, pvc:// or file:// address.")
    claim, _, path = rest.partition("/")
    mount = Path(steps.SOURCE_MOUNT)
    if not mount.is_dir():
        raise not_found(
            f"The claim {claim} is not mounted at {mount}. "
            "pvc:// works only in a cluster; in local mode, use file://."
        )
    return DirectorySource(uri, mount / path.lstrip("/"), mount.resolve())
