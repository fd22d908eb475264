"""The templates, and what they may call."""

import jinja2

from errata.repair import flags
from errata.resources.common import MOST_ANSWER_CHARACTERS
from errata_gateway.console import formats, states

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("errata_gateway.console"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_FILTERS = "ago columns count duration percent sentence spoken times utc words"
templates.filters |= {name: getattr(formats, name) for name in _FILTERS.split()}
templates.tests["web_address"] = formats.web_address
templates.globals |= {
    "most_answer_characters": MOST_ANSWER_CHARACTERS,
    "repair_state": states.of_repair,
    "revision_state": states.of_revision,
    "wording_would_help": states.wording_would_help,
    "caution": states.caution,
    "audience": flags.audience,
    "sender_of": flags.sender_of,
}
