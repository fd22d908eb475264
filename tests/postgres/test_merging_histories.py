"""A restore into PostgreSQL, with this folder's `history_url`."""

from tests.gateway.test_restoring_history import *  # noqa: F403
