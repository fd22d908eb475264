import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def world():
    """A world whose model is Ready."""
    world = World()
    world.apply_model()
    world.settle()
    return world
