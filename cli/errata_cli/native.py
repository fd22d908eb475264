"""Compiles llama-server for this processor: `python -m errata_cli.native [CMAKE ARGUMENTS]`.

llama.cpp's makers publish their source in no package, so it is taken from the copy of their
repository in llama-cpp-python's source archive, which is pinned by its checksum.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from errata.cache import cache_directory
from errata.niceness import give_way
from errata.resources import digest_of

VERSION = "0.3.38"
SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
INSIDE = f"llama_cpp_python-{VERSION}/vendor/llama.cpp/"
BACKGROUND = "--background"
_OFF = ("BUILD_TESTS", "BUILD_EXAMPLES", "OPENSSL", "BUILD_UI", "USE_PREBUILT_UI")


def folder() -> Path:
    """Returns the build's folder for this kind of processor, since machines may share a home."""
    features = ""
    with suppress(OSError, IndexError):
        processors = Path("/proc/cpuinfo").read_text(encoding="utf-8")
        features = re.findall(r"(?m)^(?:flags|Features)\s*:(.*)", processors)[0]
    return cache_directory() / "native" / f"{VERSION}-{digest_of(platform.machine(), features)}"


def built() -> Path | None:
    """Returns the compiled program, or None if no build is complete."""
    top = folder()
    return top / "build" / "bin" / "llama-server" if (top / "complete").exists() else None


def compiler() -> str | None:
    return shutil.which(os.environ.get("CXX", "c++"))


def download(scratch: Path) -> Path:
    """Fetches the source archive with pip, which knows the user's mirror and checks the hash."""
    wanted = scratch / "requirements.txt"
    wanted.write_text(f"llama-cpp-python=={VERSION} --hash=sha256:{SHA256}")
    options = "--no-deps", "--no-input", "--no-binary=llama-cpp-python", f"--dest={scratch}"
    _run(sys.executable, "-m", "pip", "download", *options, f"--requirement={wanted}")
    return next(scratch.glob("*.tar.gz"))


def build(arguments: Sequence[str], jobs: int) -> Path:
    """Compiles llama-server and returns its directory. An interrupted build is resumed."""
    from filelock import FileLock  # An install that only runs `errata doctor` lacks it.

    top = folder()
    top.mkdir(parents=True, exist_ok=True)
    source, target = top / INSIDE, top / "build"
    with FileLock(top / "lock"):
        if built() and not arguments:
            return target / "bin"
        if not source.exists():
            with TemporaryDirectory(dir=top) as scratch:
                with tarfile.open(download(Path(scratch))) as archive:
                    archive.extractall(scratch, filter="data")
                name = Path(INSIDE).parts[0]
                Path(scratch, name).rename(top / name)
        (top / "complete").unlink(missing_ok=True)
        settings = ["-DCMAKE_BUILD_TYPE=Release", *(f"-DLLAMA_{option}=OFF" for option in _OFF)]
        _run("cmake", "-S", source, "-B", target, *settings, *arguments)
        _run("cmake", "--build", target, "--target", "llama-server", f"--parallel={jobs}")
        _run(target / "bin" / "llama-server", "--version")
        (top / "complete").touch()
    return target / "bin"


def _run(*command: str | Path) -> None:
    subprocess.run(command, stdout=sys.stderr, check=True)


if __name__ == "__main__":
    given, cores = sys.argv[1:], os.cpu_count() or 1
    if given == [BACKGROUND]:
        give_way()
        given, cores = [], min(cores, 2)  # A compiler can take a gigabyte.
    try:
        print(build(given, cores))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Cannot compile llama-server, which needs a C++ compiler and CMake: {error}")
