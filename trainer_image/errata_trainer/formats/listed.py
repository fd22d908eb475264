"""Whether a model is of a listed family, by its small files. This needs no PyTorch."""

from typing import TYPE_CHECKING, Any

from errata.families import (
    FAMILIES,
    QUANTISATIONS,
    Family,
    family_of,
    quantisation_of,
    text_config,
)
from errata.resources.reasons import Reason
from errata_trainer.checkpoint import NotRepairable, unsupported

if TYPE_CHECKING:
    from errata.gguf.file import Header

_GENERATING = ("CausalLM", "ConditionalGeneration", "LMHeadModel")


def claimed_name(config: dict[str, Any]) -> str:
    match config.get("architectures"):
        case [str(name), *_]:
            return name
    return str(config.get("model_type"))


def not_listed(name: str) -> NotRepairable:
    return NotRepairable(
        Reason.UNSUPPORTED_ARCHITECTURE,
        f"The architecture {name} cannot be repaired; these can: "
        f"{', '.join(family.name.removesuffix('ForCausalLM') for family in FAMILIES.values())}.",
    )


def require_family(config: dict[str, Any]) -> Family:
    """The family that a config.json describes, if its weights are in a form that can be read."""
    name, kind, family = claimed_name(config), str(config.get("model_type")), family_of(config)
    if config.get("quantization"):
        raise unsupported("The checkpoint is quantised for MLX, which no engine here loads.")
    if not (family and name == kind) and not name.endswith(_GENERATING):
        raise unsupported(
            f"The architecture {name} does not generate text, and the source has no "
            "modules.json of sentence-transformers that would make it an embedding model."
        )
    if family is None or (kind in FAMILIES and name not in (kind, family.name)):
        raise not_listed(name)
    if (method := quantisation_of(config)) not in (None, *QUANTISATIONS):
        raise NotRepairable(
            Reason.QUANTISED,
            f"The safetensors are quantised by {method}, and only {', '.join(QUANTISATIONS)} can "
            "be read. For repairs, name the checkpoint that they were made from, or a GGUF file.",
        )
    return family


def require_ropes(family: Family, config: dict[str, Any]) -> None:
    """Refuses rope scaling that the engine would not apply to this family."""
    text = text_config(config)
    rope = text.get("rope_scaling") or text.get("rope_parameters")
    if not isinstance(rope, dict):
        return
    allowed = ["default", "linear", *filter(None, [family.rope])]
    # Some families have a rope for each kind of block.
    for settings in [value for value in rope.values() if isinstance(value, dict)] or [rope]:
        if (kind := settings.get("rope_type", settings.get("type", "default"))) not in allowed:
            raise NotRepairable(
                Reason.UNSUPPORTED_VARIANT,
                f"The rope type {kind} is not supported for {family.name}; "
                f"these are: {', '.join(allowed)}.",
            )


def require_gguf_model(header: "Header", name: str) -> None:
    if header.metadata.get("general.type") == "adapter":
        raise unsupported(f"{name} is an adapter. Name a whole model, or merge it first.")
    if not (header.architecture and header.tensors and gguf_tokens(header)):
        raise unsupported(
            f"{name} is not a language model: it lacks an architecture, weights or a vocabulary."
        )


def gguf_tokens(header: "Header") -> list[str]:
    tokens = header.metadata.get("tokenizer.ggml.tokens")
    return tokens if isinstance(tokens, list) else []
