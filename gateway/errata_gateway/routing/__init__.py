"""Sends a question to the repair that it asks, and a near miss to the base.

Start with `Router.decide` in `router.py`, which takes these steps:

1. `question.py` finds the user's own words, with `wrappers.py`. An exact match ends here.
2. `candidates.py` looks up similar wordings in `scope_index.py`, and applies `vetoes.py`.
3. `weighing.py` asks the pair model (`checker.py`) and, if that is unsure, `judge.py`.

`routers.py` keeps one router for each model. `words/` reads text, `models/` has the pair model, and
`route_reasons.py`, one folder up, lists every reason that a decision can have.
"""

from errata_gateway.routing.checker import Checker
from errata_gateway.routing.router import Policy, Router

__all__ = ["Checker", "Policy", "Router"]
