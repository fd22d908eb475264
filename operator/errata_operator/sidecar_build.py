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
    """A digest of what the sidecar runs in this image: the modules that it imports, and the
    versions of Python and the libraries."""
    found = filter(None, map(util.find_spec, _PACKAGES))
    finder = ModuleFinder([str(Path(str(each.origin)).parents[1]) for each in found])
    finder.import_hook("errata_sidecar.__main__")
    files = {name: vars(module)["__file__"] for name, module in sorted(finder.modules.items())}
    sources = [Path(file).read_text() for file in files.values() if file]
    libraries = sorted({(each.name, each.version) for each in metadata.distributions()})
    return digest_of(sources, libraries, sys.version)
