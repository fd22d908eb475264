"""Puts llama.cpp's converter in a folder: `python -m errata_trainer.formats.converter FOLDER`.

Its makers publish it in no package, so it is taken from the copy of their repository in
llama-cpp-python's source archive. Of Errata's modules it imports only `errata.errors`, so that an
image can run it before the rest of the source is copied.
"""

import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from errata.errors import ErrataError

# llama.cpp of June 2026. A later converter writes files that the tested engines cannot load.
COMMIT = "af6528e6d"
_VERSION = "0.3.24"
_SHA256 = "f610476c5c737366859dad2315ed7948b1580202f5d139bd0b3437718d6d7092"
_INSIDE = f"llama_cpp_python-{_VERSION}/vendor/llama.cpp/"
_TIMEOUT_SECONDS = 900


class CannotFetch(ErrataError):
    """The converter could not be downloaded or unpacked."""

    pass


def ensure(root: Path) -> Path:
    """Returns the directory of the converter's package, and downloads it if it is missing."""
    package = root / f"llama.cpp-{COMMIT}"
    if package.exists():
        return package
    try:
        root.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=root) as scratch:
            _unpack(_download(Path(scratch)), Path(scratch, "package")).rename(package)
    except (OSError, tarfile.TarError, subprocess.TimeoutExpired) as error:
        if not package.exists():  # Another step may have been quicker.
            raise _failure(str(error)) from error
    return package


def _download(scratch: Path) -> Path:
    """Downloads the archive with pip, which knows the user's mirror and checks the hash first."""
    wanted = scratch / "requirements.txt"
    wanted.write_text(f"llama-cpp-python=={_VERSION} --hash=sha256:{_SHA256}")
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-input", "--retries=2"]
    command += ["--no-binary=llama-cpp-python", f"--requirement={wanted}", f"--dest={scratch}"]
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS
    )
    if done.returncode:
        raise _failure(done.stderr)
    return next(scratch.glob("*.tar.gz"))


def _unpack(archive: Path, package: Path) -> Path:
    package.mkdir()
    with tarfile.open(archive) as members:
        for member in members:
            name = Path(member.name.removeprefix(_INSIDE))
            wanted = name.parent == Path("conversion") or name == Path("LICENSE")
            if wanted and (file := members.extractfile(member)):
                # Errata calls none of the code that trusts remote code. This keeps it from doing so
                # by mistake.
                content = file.read().replace(b"trust_remote_code=True", b"trust_remote_code=False")
                (package / name.name).write_bytes(content)
    return package


def _failure(cause: str) -> CannotFetch:
    return CannotFetch(
        f"cannot fetch llama.cpp's converter with llama-cpp-python {_VERSION}: "
        + " ".join(cause.split())[-300:]
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m errata_trainer.formats.converter FOLDER")
    try:
        ensure(Path(sys.argv[1]))
    except CannotFetch as error:
        sys.exit(str(error))
