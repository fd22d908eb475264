"""A checkpoint's text model as a Q8_0 GGUF file.

llama.cpp's converter names and arranges the tensors, and describes the model. Errata adds the
tokenizer, so that the engine splits text as the trainer does, and writes the tensors in slices.
"""

import importlib
import importlib.util
import logging
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gguf
import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from transformers import AutoConfig

from errata.cache import cache_directory
from errata.families import family_of, quantisation_of
from errata.steps import StepError
from errata_trainer.checkpoint import invalid, read_json, unsupported, weight_files
from errata_trainer.formats import converter
from errata_trainer.formats.architecture import HEAD, Architecture
from errata_trainer.tokens.chat import Chat

VARIABLE = "ERRATA_CONVERTER"
_PACKAGE = "llama_cpp_conversion"
# Quantising makes several float32 copies of its input, so a large tensor goes in slices.
_SLICE_ELEMENTS = 1 << 18
# Transformers renames and fuses these as it loads them, so a checkpoint has them by other names.
_RENAMED = re.compile("experts|router")
_EMBEDDING = "token_embd.weight"


class NotConvertible(StepError):
    """The converter cannot read this checkpoint, which vLLM may still serve."""

    def __init__(self, cause: str) -> None:
        message = f"llama.cpp's converter cannot read it: {cause[:300]}."
        super().__init__("UnsupportedCheckpoint", message, permanent=True)


class Conversion:
    """Making one checks the checkpoint and plans the file, but reads no weights."""

    def __init__(self, directory: Path, architecture: Architecture) -> None:
        self._stored = stored_tensors(directory)
        self._architecture = architecture
        self._planned: dict[str, Any] = {}
        written = read_json(directory / "config.json")
        self._quantised = quantisation_of(written) is not None
        self._refuse_strays(wrapped=architecture.wrapped)
        with explained():
            self._model = converter_for(directory, self._extended)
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
        """The converter's class for a family, with its tensors checked and recorded."""
        planned, survey = self._planned, self._survey

        class Extended(family):  # type: ignore[misc]
            model_arch = family.model_arch

            def dequant_model(self) -> None:
                super().dequant_model()
                survey(self.model_tensors, self.filter_tensors)

            def modify_tensors(self, tensor: Any, name: str, block: int | None) -> Iterator[Any]:
                # The converter widens each tensor whole. It only rearranges matrices, so they
                # can stay as they are stored, and often as a view of the file.
                if tensor.ndim > 1 and name in self.model_tensors:
                    tensor = self.model_tensors[name]()
                for new_name, arranged in super().modify_tensors(tensor, name, block):
                    planned[new_name] = name, arranged
                    yield new_name, arranged.float()

        return Extended

    def _refuse_strays(self, *, wrapped: bool) -> None:
        for name, dtype in self._stored.items():
            if dtype not in ("F32", "F16", "BF16") and not self._quantised:
                raise unsupported(
                    f"The tensor {name} is stored as {dtype}, "
                    "and config.json does not say how it was quantised."
                )
            if not wrapped and not _upstream().TextModel.filter_tensors((name, None)):
                raise self._misplaced(name)

    def _survey(self, found: dict[str, Callable[[], Any]], rename: Callable[[Any], Any]) -> None:
        """The converter writes whatever it finds, and Transformers invents what is missing."""
        # The converter drops a vision model's own tensors, and its prefix on the others.
        expected = dict(filter(None, map(rename, self._architecture.shapes.items())))
        if self._architecture.config.tie_word_embeddings and HEAD not in found:
            expected.pop(HEAD, None)
        for name, shape in expected.items():
            if name not in found and _RENAMED.search(name):
                continue
            if name not in found:
                if self._quantised:
                    raise NotConvertible(f"it finds no way to dequantise {name}")
                raise invalid(f"The weights lack the tensor {name}.")
            if (stored := tuple(found[name]().shape)) != shape:
                raise invalid(f"{name} has the shape {stored}; config.json implies {shape}.")
        for name in sorted(found.keys() - expected):
            # The engine would add a bias that Transformers leaves out. GPTQ's are zero.
            if name.endswith(".bias") and not _RENAMED.search(name) and not self._quantised:
                raise self._misplaced(name)

    def _misplaced(self, name: str) -> StepError:
        return unsupported(f"The tensor {name} has no place in a {self._architecture.name} model.")


def converter_for(
    directory: Path, extend: Callable[[Any], Any] = lambda family: family, **options: bool
) -> Any:
    """The converter's object for a checkpoint. `extend` may derive another class for it."""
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

    kind = gguf.LlamaFileType.MOSTLY_Q8_0
    return extend(Converter)(directory, kind, directory, hparams=settings, **options)


def stored_tensors(directory: Path) -> dict[str, str]:
    """The type of each tensor."""
    found = {}
    for file_name in weight_files(directory):
        try:
            with safe_open(directory / file_name, "pt") as file:
                found |= {name: file.get_slice(name).get_dtype() for name in file.offset_keys()}
        except SafetensorError as error:
            raise invalid(
                f"{file_name} is damaged, incomplete or a Git LFS pointer: {error}"
            ) from error
    return found


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (StepError, OSError, MemoryError):
        raise
    except Exception as error:  # The converter has no exceptions of its own, and often asserts.
        raise NotConvertible(f"{type(error).__name__} {error}".strip()) from error


def _settings(directory: Path) -> dict[str, Any]:
    """The configuration with its defaults, as the Transformers of the converter's time gave it."""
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
    if text.get("per_layer_config"):
        last = config.get_text_config().per_layer_config[-1]  # Gemma 4's has full attention.
        text["global_head_dim"] = last.head_dim
        text["num_global_key_value_heads"] = last.num_key_value_heads
    if "mamba_n_heads" in text:
        text["layer_types"] = [kind.removeprefix("full_") for kind in text["layer_types"]]
    return settings


@cache
def _upstream() -> Any:
    """The converter's package. For the listed families it works with the pinned gguf package."""
    try:
        package = converter.ensure(
            Path(os.environ.get(VARIABLE) or cache_directory() / "converter")
        )
    except converter.CannotFetch as error:
        raise StepError(
            "ConverterUnavailable",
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
