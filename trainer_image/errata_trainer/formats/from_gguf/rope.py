"""Works out a configuration's rope scaling from the tables of factors in a GGUF file.

Rope, or rotary position embedding, turns each pair of a head's elements at its own frequency.
Scaling slows some of those down, to allow a longer context.
"""

import copy
import math
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from errata.resources.reasons import Reason
from errata_trainer.checkpoint import NotRepairable, invalid

TENSOR = "rope_freqs.weight"
# The tensors that hold the factors, by the kind of scaling.
TENSORS = {
    "llama3": (TENSOR,),
    "proportional": (TENSOR,),
    "longrope": ("rope_factors_long.weight", "rope_factors_short.weight"),
}
# This is Llama 3's original context. Only its ratio to the two thresholds matters.
_ORIGINAL_CONTEXT = 8192


def parameters_of(kind: str, tables: list[np.ndarray], config: PreTrainedConfig) -> dict[str, Any]:
    """The `rope_parameters` that give these tables, for a configuration without scaling."""
    plain: dict[str, Any] = dict(config.rope_parameters or {})
    if kind == "longrope":
        long, short = (table.tolist() for table in tables)
        return plain | {"rope_type": kind, "long_factor": long, "short_factor": short}
    if kind == "proportional":  # A huge factor stops its pair from turning.
        turning = {"rope_type": kind, "partial_rotary_factor": float((tables[0] == 1).mean())}
        return plain | {"full_attention": plain["full_attention"] | turning}
    if tables[0].shape != (config.head_dim // 2,):
        raise invalid(f"{TENSOR} does not have one factor for each pair of a head's elements.")
    return scaling_of(tables[0], config)


def factors_of(config: PreTrainedConfig) -> np.ndarray:
    """Returns the factor by which Llama 3's scaling divides each plain frequency."""
    scaled, _ = ROPE_INIT_FUNCTIONS["llama3"](config)
    factors: torch.Tensor = torch.tensor(_plain(config), dtype=torch.float32) / scaled
    return factors.numpy()


def scaling_of(factors: np.ndarray, config: PreTrainedConfig) -> dict[str, Any]:
    """The parameters that give these factors, for a configuration that has no scaling yet.

    From the low threshold to the high one, a factor's reciprocal is linear in the frequency.
    """
    plain = dict(config.rope_parameters or {})
    if np.allclose(factors, 1):
        return plain
    original = min(_ORIGINAL_CONTEXT, config.max_position_embeddings // 2)
    turns, most = _plain(config) * original / (2 * math.pi), float(factors.max())
    with np.errstate(all="ignore"):
        shares = (most / factors.astype(float) - 1) / (most - 1)
    trial = copy.copy(config)
    for (turn, share), (next_turn, next_share) in pairwise(zip(turns, shares, strict=True)):
        if not share > next_share:
            continue
        span = (turn - next_turn) / (share - next_share)
        low = turn - share * span
        trial.rope_parameters = scaling = plain | {
            "rope_type": "llama3",
            "factor": most,
            "low_freq_factor": float(f"{low:.6g}"),
            "high_freq_factor": float(f"{low + span:.6g}"),
            "original_max_position_embeddings": original,
        }
        if low > 0 and np.allclose(factors_of(trial), factors, rtol=1e-4):
            return scaling
    raise NotRepairable(Reason.UNSUPPORTED_VARIANT, "The GGUF file scales rope unlike Llama 3.")


def _plain(config: PreTrainedConfig) -> np.ndarray:
    theta = dict(config.rope_parameters or {})["rope_theta"]
    return np.asarray(theta ** -(np.arange(0, config.head_dim, 2) / config.head_dim))
