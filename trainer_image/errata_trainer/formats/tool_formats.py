"""The form in which a chat template writes tool calls."""

import re
from importlib.resources import files

import yaml

from errata.engines.tools import NO_TOOLS, UNKNOWN_FORMAT


def tool_format(template: str) -> str:
    """Returns the name of the parser that fits the tool calls which a template writes."""
    if not re.search(r"\btools\b", template):
        return NO_TOOLS
    known = yaml.safe_load(files(__package__).joinpath("tool_formats.yaml").read_bytes())
    plain = template.replace('\\"', '"')
    found = (entry["parser"] for entry in known if all(text in plain for text in entry["texts"]))
    return next(found, UNKNOWN_FORMAT)
