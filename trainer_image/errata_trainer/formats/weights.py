"""A checkpoint's weights, mapped from their files and put into its modules one block at a time.

Transformers' own rules rename the stored tensors, join experts and undo quantisation. They are
applied to one block when it is needed, where `from_pretrained` would apply them to all at once.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key

from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_trainer.checkpoint import NotRepairable, invalid, unsupported, weight_files
from errata_trainer.formats.architecture import Architecture
from errata_trainer.formats.quantised import Quantisation

_PLAIN = (torch.float32, torch.float16, torch.bfloat16)


@dataclass
class _Assembly:
    """How one of the model's tensors is made from the stored ones."""

    converter: Any = None
    """None if a stored tensor is used as it is."""
    sources: dict[str, str | None] = field(default_factory=dict)
    """The stored tensors' names, each with the converter's pattern that it matched."""


class Weights:
    """A checkpoint's tensors, matched to its model's modules.

    The constructor refuses a checkpoint whose tensors do not fit its configuration.
    """

    def __init__(self, directory: Path, architecture: Architecture, **options: Any) -> None:
        self.model = architecture.skeleton(**options).eval().requires_grad_(False)
        self.decoder = next(part for part in self.model.modules() if hasattr(part, "embed_tokens"))
        """The text model, without its head."""
        self.names = {module: name for name, module in self.model.named_modules()}
        self._architecture = architecture
        self._expected: dict[str, Tensor] = self.model.state_dict()
        self._quantisation = Quantisation.of(architecture)
        self._stored = map_files(directory)
        if self._quantisation:
            self._stored = self._quantisation.restate(self._stored)
        self._assemblies = self._match()
        self._refuse_missing()

    def of(self, module: nn.Module) -> dict[str, Tensor]:
        """The tensors of a module, by their names within it. Most are views of the mapped files."""
        prefix = f"{self.names[module]}."
        found: dict[str, Tensor] = {}
        for name, assembly in self._assemblies.items():
            if name.startswith(prefix):
                found |= self._make(name, assembly)
        for name, tensor in found.items():
            self._check_shape(name, tensor)
        return {name.removeprefix(prefix): tensor for name, tensor in found.items()}

    def stored_name(self, name: str) -> str | None:
        """What the files call one of the model's tensors, if they hold it as it is."""
        assembly = self._assemblies.get(name)
        return next(iter(assembly.sources)) if assembly and self._is_plain(assembly) else None

    def head(self) -> Tensor:
        own = self.of(self.model.get_output_embeddings())
        return (own or self.of(self.decoder.get_input_embeddings()))["weight"]

    def _match(self) -> dict[str, _Assembly]:
        quantiser = self._quantisation.quantiser if self._quantisation else None
        rules = get_model_conversion_mapping(self.model, hf_quantizer=quantiser)
        renamings = [rule for rule in rules if isinstance(rule, WeightRenaming)]
        converters = [rule for rule in rules if isinstance(rule, WeightConverter)]
        by_pattern = {pattern: rule for rule in converters for pattern in rule.source_patterns}
        assemblies: dict[str, _Assembly] = defaultdict(_Assembly)
        for source in sorted(self._stored, key=_natural_order):  # Experts are joined in this order.
            name, pattern = rename_source_key(
                source, renamings, converters, self.model.base_model_prefix, self._expected
            )
            if name not in self._expected and source in self._expected:
                name, pattern = source, None
            if name in self._expected:
                assemblies[name].sources[source] = pattern
                assemblies[name].converter = by_pattern[pattern] if pattern else None
            elif not self._may_be_unused(name):
                model = self._architecture.name
                raise unsupported(f"The tensor {source} has no place in a {model} model.")
        return dict(assemblies)

    def _may_be_unused(self, name: str) -> bool:
        """Returns whether a stored tensor may have no place in the model.

        Quantisers add scales for activations, and older checkpoints saved rotary frequencies.
        """
        ignored = [r"\.inv_freq$", *(self.model._keys_to_ignore_on_load_unexpected or ())]
        return (
            self._quantisation is not None
            or (self._architecture.wrapped and not self._in_text_model(name))
            or any(re.search(pattern, name) for pattern in ignored)
        )

    def _in_text_model(self, name: str) -> bool:
        parts = self.decoder, self.model.get_output_embeddings()
        return name.startswith(tuple(f"{self.names[part]}." for part in parts))

    def _refuse_missing(self) -> None:
        """Refuses a checkpoint that lacks a tensor.

        Transformers would fill it with random numbers.
        """
        head = f"{self.names[self.model.get_output_embeddings()]}.weight"
        tied = self._architecture.whole_config.tie_word_embeddings
        for name in filter(self._in_text_model, self._expected):
            if (assembly := self._assemblies.get(name)) is None:
                if not (tied and name == head):
                    raise invalid(f"The weights lack the tensor {name}.")
            elif self._is_plain(assembly):
                self._check_shape(name, self._make(name, assembly)[name])

    def _is_plain(self, assembly: _Assembly) -> bool:
        """Returns whether a stored tensor is used as it is.

        Having a converter does not settle that, because a quantiser's also matches the tensors that
        were left unquantised.
        """
        operations = assembly.converter.operations if assembly.converter else ()
        source, *others = assembly.sources
        alone = not others and isinstance(self._stored[source], Tensor)
        return alone and all(hasattr(operation, "hf_quantizer") for operation in operations)

    def _make(self, name: str, assembly: _Assembly) -> dict[str, Tensor]:
        first = next(iter(assembly.sources))
        if self._is_plain(assembly):
            if (tensor := self._stored[first]).dtype not in _PLAIN:
                raise unsupported(
                    f"The tensor {first} is stored as {str(tensor.dtype).removeprefix('torch.')}, "
                    "and config.json does not say how it was quantised."
                )
            return {name: tensor}
        converter = deepcopy(assembly.converter) or WeightRenaming(first, name)
        for source, pattern in assembly.sources.items():
            stored = self._stored[source]
            # Transformers calls each of a list of functions, and takes any other list as it is.
            lazy: Any = stored if callable(stored) else partial(Tensor.detach, stored)
            converter.add_tensor(name, source, pattern or converter.source_patterns[0], lazy)
        try:
            made = converter.convert(name, model=self.model, config=self.model.config)
        except (AssertionError, KeyError, RuntimeError, ValueError) as error:
            raise invalid(f"The stored tensors do not make {name}: {error}"[:300]) from error
        return {key: part[0] if isinstance(part, list) else part for key, part in made.items()}

    def _check_shape(self, name: str, tensor: Tensor) -> None:
        found, implied = tuple(tensor.shape), tuple(self._expected[name].shape)
        if found != implied:
            raise invalid(f"{name} has the shape {found}; config.json implies {implied}.")


def refuse_unreadable(directory: Path, architecture: Architecture) -> None:
    """Try a quantised checkpoint's last block. vLLM may serve one that training cannot read."""
    try:
        weights = Weights(directory, architecture)
        weights.of(weights.decoder.layers[-1])
        weights.head()
    except StepError as error:
        raise NotRepairable(
            Reason.QUANTISED, f"Its quantised weights cannot be read. {error}"
        ) from error


class Loadable:
    """A module whose weights are on the device only while it is in use."""

    def __init__(
        self, module: nn.Module, weights: Weights, device: torch.device, precision: torch.dtype
    ) -> None:
        self._module, self._weights = module, weights
        self._device, self._precision = device, precision
        self._users = 0
        # The tensors' owners are found now, because PEFT renames a projection when it adapts it.
        self._places = {
            f"{path}.{name}".lstrip("."): (owner, name)
            for path, owner in module.named_modules()
            for name in (*owner._parameters, *owner._buffers)
            if getattr(owner, name) is not None and name not in owner._non_persistent_buffers_set
        }

    def load(self) -> None:
        self._users += 1
        if self._users == 1:
            for name, tensor in self._weights.of(self._module).items():
                owner, own = self._places[name]
                # Only matrices are worth rounding. Gains, biases and convolutions are small.
                small = tensor.dim() < 2 or isinstance(owner, nn.Conv1d)
                dtype = torch.float32 if small else self._precision
                place(owner, own, tensor.to(self._device).to(dtype))

    def unload(self) -> None:
        self._users -= 1
        if not self._users:
            for owner, name in self._places.values():
                place(owner, name, getattr(owner, name).to("meta"))

    @contextmanager
    def loaded(self) -> Iterator[None]:
        self.load()
        try:
            yield
        finally:
            self.unload()


def place(owner: nn.Module, name: str, tensor: Tensor) -> None:
    """Make a tensor a module's frozen parameter or its buffer, without copying it."""
    frozen = nn.Parameter(tensor, requires_grad=False) if name in owner._parameters else tensor
    setattr(owner, name, frozen)


def map_files(directory: Path) -> dict[str, Any]:
    """Maps the checkpoint's files into memory, and returns their tensors by name."""
    stored: dict[str, Any] = {}
    for name in weight_files(directory):
        try:
            stored |= load_file(directory / name)
        except SafetensorError as error:
            raise invalid(f"{name} is damaged, incomplete or a Git LFS pointer: {error}") from error
    return stored


def _natural_order(name: str) -> list[tuple[int, str]]:
    return [(int(part), "") if part.isdigit() else (0, part) for part in name.split(".")]
