"""A restore into PostgreSQL, with this folder's `history_url`."""

from tests.gateway.history.test_restoring import *  # noqa: F403
