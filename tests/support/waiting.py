"""Waiting for something that another process does."""

import time

# Generous: on two cores, a step shares them with the engine and a whole control plane.
PATIENCE = 300


def eventually(check, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)
    return value
