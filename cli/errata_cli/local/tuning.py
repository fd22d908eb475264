"""What the slow loop needs of `errata serve`."""

import os
import secrets

from errata.steps import GATEWAY_VARIABLE, TUNING_KEY_VARIABLE


def admit_steps(port: int) -> None:
    """The gateway's settings and the steps both read these."""
    os.environ[GATEWAY_VARIABLE] = f"http://127.0.0.1:{port}"
    os.environ[TUNING_KEY_VARIABLE] = secrets.token_urlsafe(24)
