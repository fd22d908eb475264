import asyncio

import psycopg
import pytest
import sqlalchemy as sa

from errata_gateway.history.database import Database
from tests.gateway.history.test_erasure import *  # noqa: F403
from tests.gateway.history.test_history import *  # noqa: F403
from tests.gateway.history.test_history import questions
from tests.gateway.history.test_privacy import *  # noqa: F403
from tests.gateway.repairs.test_feedback import *  # noqa: F403
from tests.gateway.repairs.test_usage import *  # noqa: F403
from tests.gateway.review.test_holds import *  # noqa: F403
from tests.gateway.review.test_machine import test_the_queue_follows_its_model  # noqa: F401
from tests.gateway.review.test_queue import *  # noqa: F403
from tests.gateway.review.test_retention import *  # noqa: F403
from tests.gateway.review.test_seeds import *  # noqa: F403
from tests.gateway.review.test_tuning import test_the_export_has_only_what_may_be_trained_on  # noqa: F401
from tests.support.waiting import eventually


async def test_connections_that_the_server_has_dropped_are_made_again(gateway, history_url):
    await gateway.ask("Before")
    assert await questions(gateway.reviewer) == ["Before"]
    with psycopg.connect(history_url) as connection:
        # This blocks the gateway's loop, so no query starts while the connections are dropped.
        pool = gateway.services.history._database.engine.pool
        eventually(lambda: not pool.checkedout(), "the queries under way to end")
        connection.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'idle'"
        )
    await gateway.ask("After")
    assert await questions(gateway.reviewer) == ["After", "Before"]


def test_a_page_that_is_cut_off_leaves_no_cursor_open(history_url):
    database = Database(history_url, 1, 1)
    database.ping()
    cursors = []

    @sa.event.listens_for(database.engine, "before_cursor_execute")
    def cut_off(connection, cursor, *_):
        cursors.append(cursor)
        database.hang_up()

    with pytest.raises(sa.exc.OperationalError):
        database.page(sa.select(sa.literal(1)), 1, tuple)
    assert [cursor.closed for cursor in cursors] == [True]


async def test_a_client_that_waits_on_one_gateway_gets_the_decision_made_on_another(start):
    async with start() as one, start() as other:
        one.set_review(rules=[{"name": "all", "pattern": "."}], holds={"enabled": True})
        (reply, _), _ = await asyncio.gather(one.ask("Hi\x00"), other.decide("edit", "A\x00B"))
        assert reply.choices[0].message.content == "A\x00B"
