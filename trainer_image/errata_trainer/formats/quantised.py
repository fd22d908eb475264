"""Reading a quantised checkpoint through the library that defines its format.

Transformers reads FP8 and MXFP4. The compressed-tensors package reads its own formats and AWQ.
"""

import re
from collections import defaultdict
from functools import partial
from typing import Any

from torch import Tensor
from transformers.quantizers.auto import AutoHfQuantizer, AutoQuantizationConfig

from errata_trainer.checkpoint import unsupported
from errata_trainer.formats.architecture import Architecture

# The tensors that together stand for one module's weight.
_PART = re.compile(r"(.+)\.(weight(?:_\w+)?|qweight|qzeros|scales)")


class Quantisation:
    """How a checkpoint is quantised, and how to get plain weights from it."""

    quantiser: Any = None
    """Transformers' quantiser, set to give plain weights, if Transformers reads this format."""
    _awq: Any = None

    def __init__(self, settings: dict[str, Any]) -> None:
        self._method = settings["quant_method"]
        try:
            self._read(settings)
        except (KeyError, TypeError, ValueError) as error:
            raise unsupported(f"The {self._method} settings are not supported: {error}") from error

    @classmethod
    def of(cls, architecture: Architecture) -> "Quantisation | None":
        for config in architecture.whole_config, architecture.config:
            if settings := getattr(config, "quantization_config", None):
                return cls(dict(settings))
        return None

    def _read(self, settings: dict[str, Any]) -> None:
        # The package is imported late, because it takes a second that other checkpoints are spared.
        if self._method == "awq":
            from compressed_tensors.entrypoints.convert import AutoAWQConverter

            self._awq = AutoAWQConverter.from_autoawq_config(settings)
            self._config = self._awq.update_config(None)
        elif self._method == "compressed-tensors":
            self._config = AutoQuantizationConfig.from_dict(settings).quantization_config
        else:
            config = AutoQuantizationConfig.from_dict(settings | {"dequantize": True})
            self.quantiser = AutoHfQuantizer.from_config(config, pre_quantized=True)

    def restate(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Returns the stored tensors under the names that Transformers knows.

        A weight that compressed-tensors restores becomes a function, which is called when needed.
        """
        if self.quantiser:  # AutoFP8 has another name for the same factor.
            return {re.sub("weight_scale$", r"\g<0>_inv", name): stored[name] for name in stored}
        restated = {}
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in stored.items():
            if found := _PART.fullmatch(name):
                parts[found[1]][name] = tensor
            else:
                restated[name] = tensor
        for module, own in parts.items():
            name = f"{module}.weight"
            restated[name] = own[name] if [*own] == [name] else partial(self._restore, module, own)
        return restated

    def _restore(self, module: str, parts: dict[str, Tensor]) -> Tensor:
        from compressed_tensors.compressors import BaseCompressor
        from compressed_tensors.utils.match import match_name

        if self._awq:
            parts = self._awq.process(dict(parts))
        # A group that names the module goes before one for all of a class, such as `Linear`.
        scheme = max(
            self._config.config_groups.values(),
            key=lambda group: (
                any(match_name(module, target) for target in group.targets),
                "Linear" in group.targets,
            ),
        )
        reader = BaseCompressor.get_value_from_registry(scheme.format or self._config.format)
        own = {name.removeprefix(f"{module}."): tensor for name, tensor in parts.items()}
        weight: Tensor = reader.decompress(own, scheme)["weight"]
        return weight
