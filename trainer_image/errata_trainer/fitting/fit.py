"""What every recipe gives back."""

from dataclasses import dataclass

from errata_trainer.export import Lora
from errata_trainer.fitting.resume import Progress

# The most that vLLM is started with.
MOST_RANK = 256


@dataclass(frozen=True)
class Fit:
    loras: dict[str, Lora]
    initial_loss: float
    """On the final answers alone, as is the next."""
    final_loss: float
    updates: int
    stop_reason: str
    optimizer: str
    progress: Progress | None = None
    """What it takes to go on, if the method can."""
