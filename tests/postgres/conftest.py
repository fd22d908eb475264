"""The gateway's fixtures, with the history on a server of the tests' own."""

import secrets

import psycopg
import pytest

from tests.gateway.conftest import engine, gateway, start
from tests.postgres.server import running

__all__ = ["engine", "gateway", "start"]


@pytest.fixture(scope="session")
def postgres():
    with running() as server:
        yield server


@pytest.fixture(scope="session")
def server(postgres):
    return postgres.url


@pytest.fixture
def history_url(server):
    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"
