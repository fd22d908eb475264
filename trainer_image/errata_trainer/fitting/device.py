"""Where training runs, in which precision, and how much one pass takes."""

import torch

# On a CPU, larger passes multiply no faster, and attention is quadratic in their tokens.
_CPU_TOKENS, _MOST_TOKENS = 256, 4096
# The share of a GPU's free memory that one pass takes. The rest is for the logits and the fit.
_SHARE = 0.25


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision(device: torch.device) -> torch.dtype:
    """Returns the precision of products with the weights.

    It is bfloat16 only if the hardware has that, because emulating it is slower than float32.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def pass_tokens(device: torch.device, token_bytes: int) -> int:
    """Returns how many tokens one pass should take, if each needs that much memory."""
    if device.type != "cuda":
        return _CPU_TOKENS
    free, _ = torch.cuda.mem_get_info(device)
    fitting = int(_SHARE * free / token_bytes)
    # The size is rounded down to a power of two, so that a little more or less free memory gives
    # the same packing, and so the same rounding.
    return min(max(1 << fitting.bit_length() >> 1, _CPU_TOKENS), _MOST_TOKENS)
