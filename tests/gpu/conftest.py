import pytest
import torch


@pytest.fixture(scope="session", autouse=True)
def _cuda():
    assert torch.cuda.is_available(), "This tier needs a GPU, and `TORCH=cuda scripts/setup`."
