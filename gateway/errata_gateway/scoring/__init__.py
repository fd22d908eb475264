"""How likely an answer is to be wrong, and whether a person looks at it.

Start with `scorer.py`. It gathers signals from `rules.py`, `logprobs.py` and `stages.py`. `risk.py`
turns them into a risk, with the fits that `calibrations.py` keeps, and `triage.py` selects answers
for review.
"""

from errata_gateway.scoring.versions import Version, version

__all__ = ["Version", "version"]
