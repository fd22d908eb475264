"""What the slow loop needs of `errata serve`."""

import os
import secrets

from errata.resources import ModelSource
from errata.steps import GATEWAY_VARIABLE, TUNING_KEY_VARIABLE


def admit_steps(port: int) -> None:
    """The gateway's settings and the steps both read these."""
    os.environ[GATEWAY_VARIABLE] = f"http://127.0.0.1:{port}"
    os.environ[TUNING_KEY_VARIABLE] = secrets.token_urlsafe(24)


def keep(wanted: ModelSource, held: ModelSource) -> None:
    """As with `kubectl apply`, what the file does not mention stays. Otherwise every restart would
    undo an approved tuning."""
    given = wanted.spec.tuning
    named = {field: getattr(given, field) for field in given.model_fields_set}
    wanted.spec.tuning = held.spec.tuning.model_copy(update=named)
