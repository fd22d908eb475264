"""Refusing to compute on the CPU in a pod that holds a GPU."""

import os
import warnings

from errata.resources.reasons import Reason
from errata.steps import GPU_VARIABLE, StepError


def require_gpu() -> None:
    """Raises StepError if the step was given a GPU and PyTorch cannot compute on it."""
    if os.environ.get(GPU_VARIABLE) and (obstacle := _obstacle()):
        message = (
            f"The step holds a GPU and cannot use it. {obstacle} "
            "To train without one, set spec.training.device to cpu."
        )
        # Another attempt would run on the CPU, or stop an engine again, and hide the cause.
        raise StepError(Reason.GPU_UNUSABLE, message)


def _obstacle() -> str | None:
    """Returns why PyTorch cannot compute on the GPU, or None if it can."""
    import torch

    if not torch.backends.cuda.is_built():
        return "Its image has PyTorch for the CPU: set the chart's images.cudaTrainer."
    needs = f"Its PyTorch is built for CUDA {torch.version.cuda}; docs/install.md names the driver."
    # PyTorch only warns of a driver that is too old.
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        available = torch.cuda.is_available()
    if not available:
        cause = str(said[0].message)[:300] if said else "No NVIDIA driver was found."
        return f"{cause} {needs}"
    try:
        # A card that is too old is listed, and fails only when it is asked to compute.
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        if "out of memory" in str(error):
            raise
        return f"{str(error).splitlines()[0][:300]}. {needs}"
    return None
