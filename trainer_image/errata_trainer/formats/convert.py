"""A checkpoint's text model as a Q8_0 GGUF file.

llama.cpp's converter names and arranges the tensors, and describes the model. Errata adds the
tokenizer, so that the engine splits text as the trainer does, and writes the tensors in slices.
"""

import importlib
import importlib.util
import logging
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gguf
import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig
from transformers.core_model_loading import revert_weight_conversion

from errata.cache import cache_directory
from errata.families import family_of, quantisation_of
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_trainer.checkpoint import invalid, read_json, unsupported
from errata_trainer.formats import converter
from errata_trainer.formats.architecture import Architecture
from errata_trainer.formats.weights import Weights
from errata_trainer.tokens.chat import Chat

VARIABLE = "ERRATA_CONVERTER"
_PACKAGE = "llama_cpp_conversion"
# Quantising makes several float32 copies of its input, so a large tensor goes in slices.
_SLICE_ELEMENTS = 1 << 18
_FILE_TYPE = gguf.LlamaFileType.MOSTLY_Q8_0
_EMBEDDING = "token_embd.weight"


class Conversion:
    """Converts one checkpoint to GGUF. The constructor checks the tensors and plans the file."""

    def __init__(self, directory: Path, architecture: Architecture) -> None:
        self._weights = Weights(directory, architecture, dtype=torch.bfloat16)
        self._planned: dict[str, Any] = {}
        # The engine has gpt-oss's blocks of four bits, so the converter only repacks those.
        method = quantisation_of(read_json(directory / "config.json"))
        self._repacks = method == "mxfp4" and architecture.gguf_name == "gpt-oss"
        with explained():
            self._model = converter_for(directory, self._extended)
            if not self._repacks:
                self._model.hparams.pop("quantization_config", None)
                offered = map(self._model.filter_tensors, self._lazy_tensors())
                self._model.model_tensors = dict(filter(None, offered))
            self._model.prepare_tensors()
            self._model.set_type()
            self._model.set_gguf_parameters()

    def write(self, chat: Chat, target: Path) -> None:
        writer: gguf.GGUFWriter = self._model.gguf_writer
        (tensors,) = writer.tensors
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        chat.write(writer, tensors[_EMBEDDING].shape[0])
        try:
            writer.write_header_to_file(target)
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
        finally:
            writer.close()
        with target.open("ab") as file:
            # Each is dropped once it is written, because it keeps what it was computed from.
            for name in list(tensors):
                file.write(bytes(-file.tell() % writer.data_alignment))
                file.writelines(rows.data for rows in self._slices(name, tensors.pop(name)))
            file.write(bytes(-file.tell() % writer.data_alignment))

    def _slices(self, name: str, info: gguf.TensorInfo) -> Iterator[np.ndarray]:
        if name not in self._planned:  # Blocks of four bits, which the converter only repacks.
            yield np.ascontiguousarray(gguf.LazyNumpyTensor.to_eager(info.tensor))
            return
        source, lazy = self._planned.pop(name)
        with explained():
            tensor = _upstream().LazyTorchTensor.to_eager(lazy)
        for matrix in tensor if tensor.ndim > 2 else [torch.atleast_1d(tensor)]:
            rows = max(1, _SLICE_ELEMENTS // math.prod(matrix.shape[1:]))
            for part in matrix.split(rows):
                values = part.float().contiguous().numpy()
                if not np.isfinite(values).all():
                    raise invalid(f"The tensor {source} holds NaN or infinite values.")
                yield gguf.quantize(values, info.dtype)

    def _extended(self, family: Any) -> Any:
        """Extends the converter's class for a family, to record the tensors that it makes."""
        planned = self._planned

        class Extended(family):  # type: ignore[misc]
            model_arch = family.model_arch

            def modify_tensors(self, tensor: Any, name: str, block: int | None) -> Iterator[Any]:
                # The converter widens each tensor whole. It only rearranges matrices, so they
                # can stay as they are stored, and often as a view of the file.
                if tensor.ndim > 1 and name in self.model_tensors:
                    tensor = self.model_tensors[name]()
                for new_name, arranged in super().modify_tensors(tensor, name, block):
                    planned[new_name] = name, arranged
                    yield new_name, arranged.float()

        return Extended

    def _lazy_tensors(self) -> Iterator[tuple[str, Callable[[], Any]]]:
        """Yields the weights that the trainer reads, named and split as their makers publish them.

        The converter would read the files itself, but fewer quantisations, and checking nothing.
        """
        weights, lazy = self._weights, _upstream().LazyTorchTensor
        model, decoder = weights.model, weights.decoder
        modules = [part for part in decoder.children() if part is not decoder.layers]
        modules += decoder.layers
        if weights.of(head := model.get_output_embeddings()):
            modules.append(head)
        precision = weights.of(decoder.embed_tokens)["weight"].dtype

        def published(module: nn.Module, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            named = {f"{weights.names[module]}.{name}": part for name, part in tensors.items()}
            return dict(revert_weight_conversion(model, named))

        @lru_cache(maxsize=1)
        def loaded(module: nn.Module) -> dict[str, Tensor]:
            return published(module, weights.of(module))

        def read(module: nn.Module, name: str, dtype: torch.dtype) -> Tensor:
            return loaded(module)[name].to(dtype)

        for module in modules:
            for name, blank in published(module, module.state_dict()).items():
                meta = blank.to(precision if blank.ndim > 1 else torch.float32)
                yield name, partial(lazy, meta=meta, args=(module, name, meta.dtype), func=read)


def converter_for(
    directory: Path, extend: Callable[[Any], Any] = lambda family: family, **options: bool
) -> Any:
    """Makes the converter's object for a checkpoint. `extend` may derive another class for it."""
    upstream, settings = _upstream(), _settings(directory)
    name = upstream.get_model_architecture(settings, upstream.ModelType.TEXT)
    importlib.import_module(f"{_PACKAGE}.{upstream.TEXT_MODEL_MAP[name]}")
    family = upstream.ModelBase.from_model_architecture(name)
    # Mistral 3's class only passes calls on to this one.
    family = getattr(family, "Ministral3Model", family)

    class Converter(family):  # type: ignore[misc, valid-type]
        model_arch = family.model_arch
        no_mtp = True  # Blocks for speculative decoding, which older engines refuse.

        def modify_tensors(self, tensor: Any, name: str, block: int | None) -> Any:
            # Gemma's would read the tokenizer's files, to drop the rows that have no token.
            if name == "model.embed_tokens.weight":
                return [(_EMBEDDING, tensor)]
            return super().modify_tensors(tensor, name, block)

    return extend(Converter)(directory, _FILE_TYPE, directory, hparams=settings, **options)


@contextmanager
def explained() -> Iterator[None]:
    """Turns whatever the converter raises into a StepError."""
    try:
        yield
    except (StepError, OSError, MemoryError):
        raise
    except Exception as error:  # The converter has no exceptions of its own, and often asserts.
        cause = f"{type(error).__name__} {error}"[:300].strip()
        raise unsupported(f"llama.cpp's converter cannot read the checkpoint: {cause}") from error


def _settings(directory: Path) -> dict[str, Any]:
    """Returns the configuration with its defaults, in the older form that the converter expects."""
    config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
    written = read_json(directory / "config.json")
    settings: dict[str, Any] = written | config.to_dict()
    if not settings.get("architectures") and (family := family_of(written)):
        settings["architectures"] = [family.name]
    text = settings
    if "text_config" in settings:
        text = settings["text_config"] = written.get("text_config", {}) | settings["text_config"]
    rope = text.get("rope_parameters") or {}
    for key in ("original_max_position_embeddings", "partial_rotary_factor"):
        if key in rope:
            text[key] = rope[key]
    if rope.get("rope_type") == "longrope":
        text["rope_scaling"] = rope
    if text.get("per_layer_config"):
        last = config.get_text_config().per_layer_config[-1]  # Gemma 4's has full attention.
        text["global_head_dim"] = last.head_dim
        text["num_global_key_value_heads"] = last.num_key_value_heads
    if "mamba_n_heads" in text:
        text["layer_types"] = [kind.removeprefix("full_") for kind in text["layer_types"]]
    return settings


@cache
def _upstream() -> Any:
    """Imports the converter's package. For the listed families it works with the pinned gguf."""
    try:
        package = converter.ensure(
            Path(os.environ.get(VARIABLE) or cache_directory() / "converter")
        )
    except converter.CannotFetch as error:
        raise StepError(
            Reason.CONVERTER_UNAVAILABLE,
            f"The checkpoint cannot be converted: {error}. Let pip reach PyPI, or set {VARIABLE} "
            "to a folder that `python -m errata_trainer.formats.converter FOLDER` has filled.",
        ) from error
    spec: Any = importlib.util.spec_from_file_location(_PACKAGE, package / "__init__.py")
    sys.modules[_PACKAGE] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # Mistral 3's module imports this one for Mistral 4, and it needs a later gguf package.
    unused: Any = SimpleNamespace(DeepseekV2Model=module.TextModel)
    sys.modules[f"{_PACKAGE}.deepseek"] = unused
    for logger in (module.logger, gguf.gguf_writer.logger):  # A line for each tensor and key.
        logger.setLevel(logging.ERROR)
    return module
