"""What decides whether an upgrade must restart the engines."""

import sys
from functools import cache
from importlib import metadata, util
from modulefinder import ModuleFinder
from pathlib import Path

from errata.resources import digest_of

_PACKAGES = ("errata", "errata_sidecar")


@cache
def own_build() -> str:
    """Returns a digest of what the sidecar runs in this image.

    It covers the modules that the sidecar imports, and the versions of Python and the libraries.
    """
    found = filter(None, map(util.find_spec, _PACKAGES))
    finder = ModuleFinder([str(Path(str(spec.origin)).parents[1]) for spec in found])
    finder.import_hook("errata_sidecar.__main__")
    files = {name: vars(module)["__file__"] for name, module in sorted(finder.modules.items())}
    sources = [Path(file).read_text() for file in files.values() if file]
    libraries = sorted({(library.name, library.version) for library in metadata.distributions()})
    return digest_of(sources, libraries, sys.version)
