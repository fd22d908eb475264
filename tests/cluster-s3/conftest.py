import pytest


@pytest.fixture(scope="session", autouse=True)
def only_on_its_own_cluster(source_uri):
    """A bare `pytest` lacks that fixture, and would restart pods in the user's current context."""
