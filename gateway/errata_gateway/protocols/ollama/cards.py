"""What Ollama's API says about a model: never its source, template or system prompt."""

import hashlib
from datetime import UTC, datetime
from typing import Any

from errata.engines import tools
from errata.resources import ModelSource

_UNKNOWN = datetime.fromtimestamp(0, UTC)
_NEVER = datetime(2200, 1, 1, tzinfo=UTC)


def _family(model: ModelSource) -> str:
    base = model.status.base
    return base.architecture.lower().removesuffix("forcausallm") if base else ""


def _context(model: ModelSource) -> int:
    base = model.status.base
    runtime = model.spec.runtime
    return runtime.context((base.embedding_tokens or runtime.positions(base)) if base else None)


def _shared(model: ModelSource) -> dict[str, Any]:
    family = _family(model)
    # Clients expect every field, also those that the status does not hold.
    unknown = dict.fromkeys(("parent_model", "format", "parameter_size", "quantization_level"), "")
    return {
        "modified_at": model.metadata.creation_timestamp or _UNKNOWN,
        "details": unknown | {"family": family, "families": [family] if family else []},
    }


def listed(model: ModelSource) -> dict[str, Any]:
    """Describes a model for `/api/tags`."""
    name, base = f"{model.name}:latest", model.status.base
    # The fingerprint itself would tell which public checkpoint this is.
    identity = f"{name} {model.metadata.uid} {base and base.fingerprint}"
    digest = hashlib.sha256(identity.encode()).hexdigest()
    return {"name": name, "model": name, "size": 0, "digest": digest} | _shared(model)


def running(model: ModelSource) -> dict[str, Any]:
    """Describes a model for `/api/ps`."""
    context = _context(model)
    return listed(model) | {"expires_at": _NEVER, "size_vram": 0, "context_length": context}


def shown(model: ModelSource) -> dict[str, Any]:
    """Describes a model for `/api/show`."""
    runtime, base, family = model.spec.runtime, model.status.base, _family(model)
    embeds, context = bool(base and base.embedding_tokens), _context(model)
    able = {
        "completion": not embeds,
        "embedding": embeds,
        "tools": base and not embeds and not tools.obstacle(runtime, tools.format_of(base)),
        "thinking": model.thinks(True),
    }
    info = {"general.architecture": family, f"{family}.context_length": context}
    return _shared(model) | {
        "modelfile": "",
        "template": "",
        "parameters": f"num_ctx {context}\nnum_predict {runtime.max_tokens}",
        "model_info": {"general.basename": model.name} | (info if family else {}),
        "capabilities": [name for name, can in able.items() if can],
    }
