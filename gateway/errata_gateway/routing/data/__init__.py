"""The router's data files: word lists, known wrappers and learned weights.

The YAML files are written by hand, and read with `load`. scripts/router_model reproduces the two
learned files.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml


def read(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()


@cache
def load(name: str) -> Any:
    return yaml.safe_load(read(f"{name}.yaml"))
