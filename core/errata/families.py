"""The model families that Errata repairs. Reading this table needs neither torch nor weights."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import yaml

# The values of `quant_method` whose weights the trainer can read.
QUANTISATIONS = ("fp8", "compressed-tensors", "mxfp4", "awq")


@dataclass(frozen=True)
class Family:
    name: str
    """The class in Transformers of the text model alone."""
    gguf: str
    """The architecture's name in a GGUF file."""
    wrappers: list[str] = field(default_factory=list)
    """The `model_type` of each vision model that holds this one as its `text_config`."""
    sites: list[str] = field(default_factory=lambda: ["mlp.down_proj"])
    """The targeted recipe adapts the first of these projections that the last block has."""
    additive: bool = True
    """The site's output is simply added to the residual stream, with no norm, gate or expert after
    it. Training then never runs the last block again."""
    permuted: bool = False
    """The engine rotates neighbouring pairs of Q and K, so a GGUF file orders their rows anew."""
    rope: str | None = None
    """The kind of rope scaling, other than linear, that the engine applies to this family."""
    period: int | None = 1
    """The engine gives full attention to one block in this many. None if the file says which."""
    recurrent: str | None = None
    """The module that takes the place of attention in some blocks, and carries a state."""


FAMILIES = {
    model_type: Family(**fields)
    for model_type, fields in yaml.safe_load(
        files("errata").joinpath("families.yaml").read_bytes()
    ).items()
}


def text_config(config: dict[str, Any]) -> dict[str, Any]:
    """The part of a config.json that describes the text model."""
    inner = config.get("text_config")
    return inner if isinstance(inner, dict) else config


def family_of(config: dict[str, Any]) -> Family | None:
    """The family of the model that a config.json describes, if it is listed."""
    outer, inner = str(config.get("model_type")), str(text_config(config).get("model_type"))
    family = FAMILIES.get(inner)
    return family if family and outer in (inner, *family.wrappers) else None


def unusual_projection(config: dict[str, Any]) -> str | None:
    """The name of the projection that the targeted recipe adapts, unless that is `down_proj`."""
    family = family_of(config)
    name = family.sites[0].rpartition(".")[2] if family else None
    return None if name == "down_proj" else name


def quantisation_of(config: dict[str, Any]) -> str | None:
    """The `quant_method` of a config.json, or None if its weights are not quantised."""
    settings = config.get("quantization_config") or text_config(config).get("quantization_config")
    if not settings:
        return None
    return str(settings.get("quant_method", "unknown")) if isinstance(settings, dict) else "unknown"
