import pytest

from errata_trainer.fitting import protected


@pytest.fixture(scope="module", autouse=True)
def no_training():
    """Measuring the protected prompts is most of what preparing a tiny model takes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(protected, "save", lambda *_, **__: None)
        yield
