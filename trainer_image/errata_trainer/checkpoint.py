"""A checkpoint's files: which are needed, whether Errata can serve them, and their fingerprint."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from errata.families import text_config
from errata.resources import Unrepairable
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata.store import sha256

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
# Everything but the weights that is fetched, kept and fingerprinted. No code and no pickles.
DESCRIPTIONS = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    INDEX,
)
OTHER_TOKENIZERS = ("tokenizer.model", "spiece.model", "vocab.json")
# And these, of a checkpoint that only vLLM serves.
FOR_VLLM = (
    *OTHER_TOKENIZERS,
    *("merges.txt", "added_tokens.json", "chat_template.json"),
    *("processor_config.json", "preprocessor_config.json", "video_preprocessor_config.json"),
    *("quantize_config.json", "quant_config.json", "hf_quant_config.json"),
)
_MOST_LISTED = 30


class NotRepairable(StepError):
    """Errata cannot train this checkpoint, but an engine may still serve it."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(Reason.UNSUPPORTED_CHECKPOINT, message, permanent=True)
        self.why = Unrepairable(reason=reason, message=message[:600])


def invalid(message: str) -> StepError:
    """Returns the error for a checkpoint that is damaged or inconsistent."""
    return StepError(Reason.INVALID_CHECKPOINT, message)


def unsupported(message: str) -> StepError:
    """Returns the error for a checkpoint that is sound, but of a kind that Errata cannot use."""
    return StepError(Reason.UNSUPPORTED_CHECKPOINT, message)


def read_json(path: Path) -> dict[str, Any]:
    """Reads a JSON object from a file. An absent file gives an empty object."""
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise invalid(f"{path.name} is not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise invalid(f"{path.name} does not hold a JSON object.")
    return document


def write_json(path: Path, document: dict[str, Any]) -> None:
    path.write_text(json.dumps(document))


def read_template(directory: Path, name: str = "default") -> str:
    file = directory / "chat_template.jinja"
    if file.exists():
        return file.read_text(encoding="utf-8", errors="replace")
    template = read_json(directory / "tokenizer_config.json").get("chat_template")
    if isinstance(template, list):
        named = {entry.get("name"): entry.get("template") for entry in template}
        template = named.get(name)
    if not isinstance(template, str) or not template:
        raise unsupported(
            "The checkpoint has no chat template. Name its instruction-tuned variant, "
            "or add chat_template.jinja."
        )
    return template


def positions(directory: Path) -> int | None:
    """Returns the model's longest context.

    With scaled rope (rotary position embeddings) it returns None, because vLLM works out a longer
    one.
    """
    config = text_config(read_json(directory / "config.json"))
    rope = config.get("rope_scaling") or config.get("rope_parameters")
    scaled = isinstance(rope, dict) and "factor" in rope
    found = config.get("max_position_embeddings")
    return found if isinstance(found, int) and found > 0 and not scaled else None


def require_rows(tokens: int, rows: int) -> None:
    """Refuses a tokenizer that has more tokens than the model's embedding has rows."""
    if tokens > rows:
        raise invalid(f"The tokenizer has {tokens} tokens, but the model has only {rows}.")


def weight_files(directory: Path) -> list[str]:
    """Returns the names of the checkpoint's safetensors files."""
    if not (directory / INDEX).exists():
        return [WEIGHTS]
    placed = read_json(directory / INDEX).get("weight_map")
    if not isinstance(placed, dict) or not placed:
        raise invalid(f"{INDEX} lists no weights.")
    names = sorted({str(name) for name in placed.values()})
    for name in names:
        # The index comes with the checkpoint: a path in it could name any file, or a pickle.
        if not re.fullmatch(r"\w[\w.-]*\.safetensors", name):
            raise invalid(f"{INDEX} names {name!r}, which is not a safetensors file beside it.")
    return names


def missing(name: str, present: list[str]) -> StepError:
    """Returns the error for a source that lacks a needed file, going by the files it has."""
    suffixes = {Path(other).suffix for other in present}
    if "adapter_config.json" in present:
        return unsupported("The source is an adapter. Name a full checkpoint, or merge it first.")
    if ".safetensors" not in suffixes and ".gguf" in suffixes:
        return unsupported(
            "The source holds only GGUF weights. "
            f"Add one file's name to the address.{list_ggufs(present)}"
        )
    if ".safetensors" not in suffixes and suffixes & {".bin", ".pt", ".pth"}:
        return unsupported(
            "The source holds only pickled weights, and loading those can run code. "
            "Save the checkpoint as safetensors."
        )
    return invalid(f"The source has no {name}.")


def list_ggufs(present: list[str]) -> str:
    """Returns a sentence that lists the GGUF files, to append to a message.

    Empty if there are none.
    """
    names = sorted(name for name in present if name.endswith(".gguf"))
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f" Its GGUF files: {', '.join(names[:_MOST_LISTED])}{more}." if names else ""


def fingerprint(path: Path) -> str:
    """Returns the SHA-256 of what `sha256sum` prints for a file or a directory.

    A directory's files are taken in order of name.
    """
    root = path if path.is_dir() else path.parent
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    listing = "".join(f"{sha256(file)}  {file.relative_to(root)}\n" for file in files)
    return hashlib.sha256(listing.encode()).hexdigest()
