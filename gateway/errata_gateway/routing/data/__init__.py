"""The router's data files. scripts/router_model reproduces the learned ones."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml


def read(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()


@cache
def load(name: str) -> Any:
    return yaml.safe_load(read(f"{name}.yaml"))
