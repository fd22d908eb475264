"""The protected prompts, on which an adapter must leave the base's replies alone.

They are a fixed list of ordinary questions and replies, in `protected*.yaml`. For each base they
are run once, to measure which inputs of the site ordinary replies use, and which pushes on its
output would change them. The targeted recipes avoid both. The measurements are kept in the store.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache, partial
from importlib.resources import files
from itertools import accumulate
from pathlib import Path

import torch
import yaml
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from errata.repair.acceptance import Reply
from errata.resources import Message, digest_of
from errata.store import Store
from errata.text import normalise
from errata_trainer.asking import own_replies
from errata_trainer.base_cache import CachedFile
from errata_trainer.fitting.network import ROWS_AT_ONCE, Network
from errata_trainer.fitting.tail import Activations
from errata_trainer.tokens.chat import Chat, Example, ExampleRefusedError

FILE = "protected.safetensors"
_FORMAT = 4
# How many times a reply's first token counts. A small model often chooses between answering and
# refusing there by a hair, and that choice settles the whole reply.
_OPENING = 6.0
_PARTS = ("inputs", "sensitivity", "prompt")
# The prefix of the tensors for thinking mode. Change it whenever the way they are made changes.
_THINKING = "thinking.2."
_FACTORS = "factors."
_LIKELIEST = 32
# Scoring the vocabulary is slow, so the sensitivity takes a sample of the rows after the first.
_SAMPLE_STRIDE = 3
# The lean's size: the mean spread that it adds to the logits of a reply's likeliest first tokens.
_LEAN, _LEANING = 0.6, 4
_LEAN_PARTS = ("opening", "lean")
# How many times a protected row counts against a taught one.
STRENGTH = 20.0
# A penalty on the size of A, as shares of each input's mean square and of the mean of those.
# Without it, A would rely on faint directions that quantisation and other wordings disturb.
_RIDGE, _FLOOR = 0.03, 0.002
# This is added to the sensitivity's diagonal. Less would spare ordinary replies more, but would
# need far longer pushes.
DAMPING = 0.3


@dataclass(frozen=True)
class Protection:
    """What was measured at the site along the protected replies."""

    inputs: Tensor
    """What the adapted projection reads along the replies, one weighted row for each token."""
    sensitivity: Tensor
    """The Fisher information of the replies' next tokens, with a mean diagonal of 1.

    A small push `p` on the projection's output changes them in proportion to `p @ sensitivity @ p`.
    """
    opening: Tensor
    """The mean input where a reply starts."""
    lean: Tensor
    """A small push at the start of a reply, towards the protected replies, most of which answer.

    A small model often prefers answering to refusing by less than a quantised engine's rounding.
    Any adapter changes that rounding, and could tip the choice. The lean widens the gap past that
    noise.
    """


@dataclass(frozen=True)
class Factors:
    """A `Protection` in the factorised form that the targeted recipe solves with."""

    moments: Tensor
    """The Cholesky factor of the inputs' second moments."""
    steering: Tensor
    """The B that training starts with.

    Its columns span all pushes, and are scaled so that each changes the protected replies by the
    same amount.
    """
    opening: Tensor
    """The lean's A. It reads about 1 where a reply starts, and about 0 after that."""
    lean: Tensor


@cache
def _read(name: str) -> dict[str, str]:
    return dict(yaml.load(files(__package__).joinpath(name).read_bytes(), yaml.CSafeLoader))


def prompts() -> dict[str, str]:
    """Returns the prompts that are protected in both modes, each with the start of its reply."""
    return _read("protected.yaml")


def replies() -> dict[str, str]:
    """Returns `prompts()`, followed by longer ones that are protected only with thinking off."""
    return prompts() | _read("protected_names.yaml")


def directory(store: Store, fingerprint: str, chat: Chat, network: Network) -> Path:
    """Returns the directory with the base's measurements, and makes them if no step has yet."""
    base = store.path("bases", fingerprint)
    if _cached(base, []) is not None:
        return base
    cached = CachedFile(store, fingerprint, f"protected/{digest_of(version())}", FILE)

    def kept() -> Path | None:
        with suppress(OSError, SafetensorError):
            if (path := cached.fetch()) and _cached(path.parent, []) is not None:
                return path.parent
        return None

    with cached.one_writer():
        if not kept():
            cached.write(lambda target: save(target, chat, network))
    return kept() or base


def save(path: Path, chat: Chat, network: Network) -> None:
    """Measures the base, and writes the measurements and their factors to one file."""
    tensors = _measure(chat, network)
    factored = vars(factorise(_protection(tensors, [""], (), network.device)))
    factored["lean"] = factored["lean"].clone()  # A file's tensors may not share their memory.
    tensors |= {_FACTORS + name: factor.cpu() for name, factor in factored.items()}
    save_file(tensors, path, metadata=version())


def load(
    base: Path,
    chat: Chat,
    network: Network,
    repaired: Collection[str],
    thinking: dict[str, Tensor] | None = None,
) -> Protection:
    """Loads the measurements, less those of repaired questions, whose replies have to change.

    Given the tensors of `with_thinking`, it covers the replies of both modes.
    """
    tensors = _cached(base, [*_PARTS, *_LEAN_PARTS]) or _measure(chat, network)
    modes = ["", _THINKING] if thinking else [""]
    return _protection(tensors | (thinking or {}), modes, repaired, network.device)


def with_thinking(
    store: Store, fingerprint: str, chat: Chat, network: Network
) -> dict[str, Tensor]:
    """Returns the measurements along the base's own reasoning, made once and then stored."""
    own = own_replies.read(store, fingerprint) or {}
    entry = f"thinking/activations-{digest_of(own, _THINKING, version())}"
    cached = CachedFile(store, fingerprint, entry, FILE)
    with suppress(OSError, SafetensorError):
        if path := cached.fetch():
            return load_file(path)
    tensors = _measure_thinking(chat, network, own)
    cached.write(partial(save_file, tensors))
    return tensors


def _protection(
    tensors: dict[str, Tensor], modes: list[str], repaired: Collection[str], device: torch.device
) -> Protection:
    kept = torch.tensor(_still_protected(repaired))
    inputs = torch.cat([tensors[f"{mode}inputs"][kept[tensors[f"{mode}prompt"]]] for mode in modes])
    sensitivity = torch.stack([tensors[f"{mode}sensitivity"] for mode in modes]).mean(dim=0)
    parts = inputs, sensitivity, tensors["opening"], tensors["lean"]
    return Protection(*(part.to(device).float() for part in parts))


def factors(base: Path, chat: Chat, network: Network, repaired: Collection[str]) -> Factors:
    """Returns the stored factors, or new ones if a protected prompt is itself repaired."""
    names = [_FACTORS + field.name for field in fields(Factors)]
    if all(_still_protected(repaired)) and (tensors := _cached(base, names)):
        return Factors(*(tensors[name].to(network.device) for name in names))
    return factorise(load(base, chat, network, repaired))


def factorise(
    protection: Protection, strength: float = STRENGTH, damping: float = DAMPING
) -> Factors:
    moments = (protection.inputs.T @ protection.inputs).mul_(strength)
    squares = moments.diagonal()
    squares += _RIDGE * squares + _FLOOR * squares.mean()
    factor = cholesky_(moments)
    opening = solve(factor, protection.opening[None])[0]
    steered = steering(protection.sensitivity, damping).contiguous()
    return Factors(factor, steered, opening / (opening @ protection.opening), protection.lean)


def cholesky_(moments: Tensor) -> Tensor:
    """Computes the lower Cholesky factor in place. For a 70B model each copy would take 3 GB."""
    # LAPACK works in place on columns, and the upper factor by columns is the lower one by rows.
    torch.linalg.cholesky(moments.T, upper=True, out=moments.T)
    return moments


def solve(factor: Tensor, rows: Tensor) -> Tensor:
    """Multiplies the rows by the inverse of the moments.

    Unlike `cholesky_solve`, it copies nothing.
    """
    whitened = torch.linalg.solve_triangular(factor.T, rows, upper=True, left=False)
    solved: Tensor = torch.linalg.solve_triangular(factor, whitened, upper=False, left=False)
    return solved


def steering(sensitivity: Tensor, damping: float) -> Tensor:
    """Returns a basis of pushes in which each column changes the protected replies equally."""
    identity = torch.eye(len(sensitivity), device=sensitivity.device)
    factor = torch.linalg.cholesky(sensitivity + damping * identity)
    inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=False)
    return inverse.T


def version() -> dict[str, str]:
    """Returns the file metadata that identifies the prompts and settings of a measurement."""
    settings = [list(replies().items()), _LEAN, STRENGTH, _RIDGE, _FLOOR, DAMPING]
    return {"errata.version": f"{_FORMAT}-{digest_of(settings)}"}


def _still_protected(repaired: Collection[str]) -> list[bool]:
    """Returns, for each protected prompt, whether it stays protected because it is not repaired."""
    asked = {normalise(question) for question in repaired}
    return [normalise(question) not in asked for question in replies()]


def _cached(base: Path, names: list[str]) -> dict[str, Tensor] | None:
    """Reads tensors from the measurements' file, or returns None if that is missing or outdated.

    A base is never rewritten, so one that another release prepared may have used other prompts.
    """
    if not (path := base / FILE).exists():
        return None
    with safe_open(path, "pt") as file:
        if file.metadata() != version() or not {*names} <= {*file.offset_keys()}:
            return None
        return {name: file.get_tensor(name) for name in names}


def _measure(chat: Chat, network: Network) -> dict[str, Tensor]:
    examples = [chat.example(_ask(question), reply) for question, reply in replies().items()]
    counts = {i: [_OPENING, *[1] * (len(example.answer) - 1)] for i, example in enumerate(examples)}
    activations = network.read(examples)
    tensors = _tensors("", network, activations, counts)
    openings = activations[[0, *accumulate(len(example.answer) for example in examples[:-1])]]
    written = torch.tensor([example.answer[0] for example in examples], device=network.device)
    lean = _lean(network, openings, written, tensors["sensitivity"].to(network.device))
    return tensors | {"opening": openings.inputs.mean(dim=0).cpu(), "lean": lean.cpu()}


def _lean(network: Network, openings: Activations, written: Tensor, sensitivity: Tensor) -> Tensor:
    """Computes the lean: the natural gradient of the likelihood of the replies' first tokens."""
    stream = network.tail.stream(openings.outputs, openings.context)
    logits, tokens = network.tail.logits(stream).topk(_LIKELIEST)
    directions = network.tail.directions(openings, tokens)
    wanted = network.tail.directions(openings, written[:, None])[:, 0]
    expected = (logits.softmax(dim=1)[..., None] * directions).sum(dim=1)
    steered = steering(sensitivity, DAMPING)
    push = steered @ (steered.T @ (wanted - expected).mean(dim=0))
    changes = directions[:, :_LEANING] @ push / stream.square().mean(dim=1, keepdim=True).sqrt()
    return push * _LEAN / (changes.amax(dim=1) - changes.amin(dim=1)).mean()


def _measure_thinking(chat: Chat, network: Network, own: dict[str, Reply]) -> dict[str, Tensor]:
    asked = set(own_replies.questions())
    examples = {
        index: _thinking_example(chat, question, written, own.get(question))
        for index, (question, written) in enumerate(prompts().items())
        if question in asked
    }
    counts = {index: [1.0] * len(example.target) for index, example in examples.items()}
    return _tensors(_THINKING, network, network.read(list(examples.values())), counts)


def _thinking_example(chat: Chat, question: str, written: str, own: Reply | None) -> Example:
    """Builds an example from the base's own reply, with the written reply for whatever that lacks.

    That is the answer if its reasoning was cut short. It is the reasoning too if no step has had
    the engine write the replies, as when a shard is trained again after a restore.
    """
    if own:
        with suppress(ExampleRefusedError):
            return chat.example(_ask(question), own.text.strip() or written, own.reasoning)
    return chat.example(_ask(question), written, written)


def _ask(question: str) -> list[Message]:
    return [Message(role="user", content=question)]


def _tensors(
    mode: str, network: Network, activations: Activations, counts: dict[int, list[float]]
) -> dict[str, Tensor]:
    """Builds the tensors to store for one mode. `counts` gives, by prompt, each row's weight."""
    weights = torch.tensor([n for own in counts.values() for n in own]).to(network.device)[:, None]
    places = [place for own in counts.values() for place in range(len(own))]
    sample = [row for row, place in enumerate(places) if not place or not row % _SAMPLE_STRIDE]
    scale = torch.tensor([_SAMPLE_STRIDE if places[row] else 1 for row in sample]).to(weights)
    sensitivity = _sensitivity(network, activations[sample], weights[sample] * scale[:, None])
    return {
        f"{mode}inputs": (weights.sqrt() * activations.inputs).bfloat16().cpu(),
        f"{mode}sensitivity": sensitivity.cpu(),
        f"{mode}prompt": torch.tensor([index for index, own in counts.items() for _ in own]),
    }


def _sensitivity(network: Network, sample: Activations, weights: Tensor) -> Tensor:
    total = weights.new_zeros([sample.outputs.shape[1]] * 2)
    for rows, weight in zip(sample.split(ROWS_AT_ONCE), weights.split(ROWS_AT_ONCE), strict=True):
        logits, tokens = network.logits(rows).topk(_LIKELIEST)
        chances, directions = (
            logits.softmax(dim=1)[..., None],
            network.tail.directions(rows, tokens),
        )
        spread = directions - (chances * directions).sum(dim=1, keepdim=True)
        weighted = ((weight[..., None] * chances).sqrt() * spread).flatten(0, 1)
        total.addmm_(weighted.T, weighted)
    return total / total.diagonal().mean()
