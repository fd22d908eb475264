"""What every recipe gives back."""

from dataclasses import dataclass

from errata_trainer.export import Lora
from errata_trainer.fitting.resume import Progress

# The highest rank that vLLM is started to accept.
MOST_RANK = 256


@dataclass(frozen=True)
class Fit:
    """A trained adapter, as LoRAs by module name, with the figures of its training."""

    loras: dict[str, Lora]
    initial_loss: float
    """This loss and the final one count only the final answers, and no reasoning."""
    final_loss: float
    updates: int
    stop_reason: str
    optimizer: str
    progress: Progress | None = None
    """The state that a later run needs to go on, if the recipe can be resumed."""
