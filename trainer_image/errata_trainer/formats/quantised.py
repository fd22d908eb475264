"""Reading a quantised checkpoint through the library that defines its format."""

import re
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from torch import Tensor
from transformers.quantizers import AutoHfQuantizer, AutoQuantizationConfig

from errata_trainer.checkpoint import NotRepairable
from errata_trainer.formats.architecture import Architecture

_AWQ_PARTS = ("qweight", "qzeros", "scales")
_PACKED_PARTS = ("weight_packed", "weight_scale", "weight_zero_point", "weight_shape")


@dataclass(frozen=True)
class Quantisation:
    quantiser: Any
    """Transformers' own, set to give plain weights."""
    awq: Any = None
    """What turns AutoAWQ's tensors into those of compressed-tensors, which the quantiser reads."""

    @classmethod
    def of(cls, architecture: Architecture) -> "Quantisation | None":
        configs = architecture.whole_config, architecture.config
        stated = [getattr(config, "quantization_config", None) for config in configs]
        if not (settings := next(filter(None, stated), None)):
            return None
        method, awq = settings["quant_method"], None
        try:
            if method == "awq":
                from compressed_tensors.entrypoints.convert import AutoAWQConverter

                awq = AutoAWQConverter.from_autoawq_config(settings)
                settings = awq.update_config(None).model_dump(mode="json")
            config = AutoQuantizationConfig.from_dict(dict(settings))
            config.dequantize = True
            return cls(AutoHfQuantizer.from_config(config, pre_quantized=True), awq)
        except (KeyError, TypeError, ValueError) as error:
            message = f"The checkpoint's {method} settings cannot be read: {error}"
            raise NotRepairable("Quantised", message) from error

    def restate(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The stored tensors under the names that the quantiser knows.

        AWQ's become functions, which Transformers calls when it needs them.
        """
        if self.quantiser.quantization_config.quant_method == "fp8":
            # AutoFP8 has another name for the same factor.
            return {re.sub("weight_scale$", r"\g<0>_inv", name): t for name, t in stored.items()}
        if self.awq is None:
            return stored
        stored = dict(stored)

        @lru_cache(maxsize=1)
        def repacked(module: str) -> dict[str, Tensor]:
            return dict(self.awq.process(dict(originals[module])))

        def part_of(module: str, part: str) -> Tensor:
            return repacked(module)[f"{module}.{part}"]

        originals: dict[str, dict[str, Tensor]] = {}
        for module in [name.removesuffix(".qweight") for name in stored if ".qweight" in name]:
            names = [f"{module}.{part}" for part in _AWQ_PARTS]
            originals[module] = {name: stored.pop(name) for name in names if name in stored}
            for part in _PACKED_PARTS:
                if part != "weight_zero_point" or self.awq.zero_point:
                    stored[f"{module}.{part}"] = partial(part_of, module, part)
        return stored
