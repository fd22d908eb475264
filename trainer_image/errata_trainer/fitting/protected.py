"""The protected prompts, on which an adapter must leave the base alone, and their cache."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from itertools import accumulate
from pathlib import Path

import torch
import yaml
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from errata.resources import Message, digest_of
from errata.text import normalise
from errata_trainer.fitting.network import ROWS_AT_ONCE, Activations, Network
from errata_trainer.tokens.chat import Chat, ExampleRefusedError, TemplateRefusedError

FILE = "protected.safetensors"
_FORMAT = 4
# How many times a reply's first token counts. A small model often chooses between answering and
# refusing there by a hair, and that choice settles the whole reply.
_OPENING = 6.0
_PARTS = ("inputs", "sensitivity", "prompt")
# What the names of the tensors for thinking start with. A change to their making needs a new one.
_THINKING = "thinking.1."
_FACTORS = "factors."
# Generating is slow, so every second prompt is asked, and long reasoning is closed early.
_THINKING_STRIDE, _REASONING_TOKENS, _ANSWER_TOKENS = 2, 48, 16
_LIKELIEST = 32
# Scoring the vocabulary is slow, so the sensitivity takes a sample of the rows after the first.
_SAMPLE_STRIDE = 3
# The lean's size: the mean spread that it adds to the logits of a reply's likeliest first tokens.
_LEAN, _LEANING = 0.6, 4
_LEAN_PARTS = ("opening", "lean")
# How many times a protected row counts against a taught one.
STRENGTH = 20.0
# The price of A's own length, as shares of each input's mean square and of their mean. Without it,
# A would lean on faint directions that quantisation and other wordings disturb.
_RIDGE, _FLOOR = 0.03, 0.002
# Added to the sensitivity. Less would spare ordinary replies more, and need far longer pushes.
DAMPING = 0.3


@dataclass(frozen=True)
class Protection:
    inputs: Tensor
    """What the adapted projection reads along the replies, one weighted row for each token."""
    sensitivity: Tensor
    """The Fisher information of the replies' next tokens, with a mean diagonal of 1.

    A small push `p` on the residual stream changes them in proportion to `p @ sensitivity @ p`.
    """
    opening: Tensor
    """The mean input where a reply starts."""
    lean: Tensor
    """A small push there, towards the written replies, most of which answer.

    Where answering beats refusing by a hair, any change at all can tip the choice, since a
    quantised engine then rounds differently. This widens the hair past that noise.
    """


@dataclass(frozen=True)
class Factors:
    """A protection, as the targeted recipe solves with it."""

    moments: Tensor
    """The Cholesky factor of the inputs' second moments."""
    steering: Tensor
    """Its columns span all pushes, scaled so that the replies feel each one alike."""
    opening: Tensor
    """Reads about 1 where a reply starts, and about 0 after."""
    lean: Tensor


@cache
def _read(name: str) -> dict[str, str]:
    return dict(yaml.load(files(__package__).joinpath(name).read_bytes(), yaml.CSafeLoader))


def prompts() -> dict[str, str]:
    """The start of an ordinary reply, by question. These are protected in both modes."""
    return _read("protected.yaml")


def replies() -> dict[str, str]:
    """Those, and after them the longer ones that are protected with thinking off alone."""
    return prompts() | _read("protected_names.yaml")


def save(base: Path, chat: Chat, network: Network, *, thinking: bool = True) -> None:
    tensors = _measure(chat, network)
    factored = vars(factorise(_protection(tensors, [""], (), network.device)))
    tensors |= {_FACTORS + name: each.cpu().clone() for name, each in factored.items()}
    if thinking and chat.can_think:
        # A template that frames reasoning in another way is still repaired with thinking off.
        with suppress(ExampleRefusedError, TemplateRefusedError):
            tensors |= _measure_thinking(chat, network)
    save_file(tensors, base / FILE, metadata=version())


def load(
    base: Path, chat: Chat, network: Network, repaired: Collection[str], *, thinking: bool = False
) -> Protection:
    """Without the prompts that ask a repaired question, whose reply has to change.

    With `thinking`, the replies of both modes.
    """
    tensors = _cached(base, [*_PARTS, *_LEAN_PARTS]) or _measure(chat, network)
    if thinking:
        names = [_THINKING + part for part in _PARTS]
        tensors |= _cached(base, names) or _measure_thinking(chat, network)
    return _protection(tensors, ["", _THINKING] if thinking else [""], repaired, network.device)


def _protection(
    tensors: dict[str, Tensor], modes: list[str], repaired: Collection[str], device: torch.device
) -> Protection:
    kept = torch.tensor(_kept(repaired))
    inputs = torch.cat([tensors[f"{mode}inputs"][kept[tensors[f"{mode}prompt"]]] for mode in modes])
    sensitivity = torch.stack([tensors[f"{mode}sensitivity"] for mode in modes]).mean(dim=0)
    parts = inputs, sensitivity, tensors["opening"], tensors["lean"]
    return Protection(*(part.to(device).float() for part in parts))


def factors(base: Path, chat: Chat, network: Network, repaired: Collection[str]) -> Factors:
    """As prepare left them, unless a protected prompt is itself repaired."""
    names = [_FACTORS + field.name for field in fields(Factors)]
    if all(_kept(repaired)) and (tensors := _cached(base, names)):
        return Factors(*(tensors[name].to(network.device) for name in names))
    return factorise(load(base, chat, network, repaired))


def factorise(
    protection: Protection, strength: float = STRENGTH, damping: float = DAMPING
) -> Factors:
    moments = strength * protection.inputs.T @ protection.inputs
    squares = moments.diagonal()
    squares += _RIDGE * squares + _FLOOR * squares.mean()
    factor = torch.linalg.cholesky(moments).contiguous()
    opening = torch.cholesky_solve(protection.opening[:, None], factor)[:, 0]
    steered = steering(protection.sensitivity, damping).contiguous()
    return Factors(factor, steered, opening / (opening @ protection.opening), protection.lean)


def steering(sensitivity: Tensor, damping: float) -> Tensor:
    identity = torch.eye(len(sensitivity), device=sensitivity.device)
    factor = torch.linalg.cholesky(sensitivity + damping * identity)
    inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=False)
    return inverse.T


def version() -> dict[str, str]:
    settings = [list(replies().items()), _LEAN, STRENGTH, _RIDGE, _FLOOR, DAMPING]
    return {"errata.version": f"{_FORMAT}-{digest_of(settings)}"}


def _kept(repaired: Collection[str]) -> list[bool]:
    asked = {normalise(question) for question in repaired}
    return [normalise(question) not in asked for question in replies()]


def _cached(base: Path, names: list[str]) -> dict[str, Tensor] | None:
    """A base is never rewritten, so one prepared by another release may hold other prompts."""
    if not (path := base / FILE).exists():
        return None
    with safe_open(path, "pt") as file:
        if file.metadata() != version() or not {*names} <= {*file.offset_keys()}:
            return None
        return {name: file.get_tensor(name) for name in names}


def _measure(chat: Chat, network: Network) -> dict[str, Tensor]:
    examples = [chat.example(_ask(question), reply) for question, reply in replies().items()]
    counts = {i: [_OPENING, *[1] * (len(each.answer) - 1)] for i, each in enumerate(examples)}
    activations = network.read(examples)
    tensors = _tensors("", network, activations, counts)
    openings = activations[[0, *accumulate(len(each.answer) for each in examples[:-1])]]
    written = torch.tensor([each.answer[0] for each in examples], device=network.device)
    lean = _lean(network, openings.outputs, written, tensors["sensitivity"].to(network.device))
    return tensors | {"opening": openings.inputs.mean(dim=0).cpu(), "lean": lean.cpu()}


def _lean(network: Network, outputs: Tensor, written: Tensor, sensitivity: Tensor) -> Tensor:
    """The natural gradient of the written first tokens' likelihood."""
    logits, tokens = network.logits(outputs).topk(_LIKELIEST)
    directions = network.directions(tokens)
    expected = (logits.softmax(dim=1)[..., None] * directions).sum(dim=1)
    steered = steering(sensitivity, DAMPING)
    push = steered @ (steered.T @ (network.directions(written) - expected).mean(dim=0))
    changes = directions[:, :_LEANING] @ push / outputs.square().mean(dim=1, keepdim=True).sqrt()
    return push * _LEAN / (changes.amax(dim=1) - changes.amin(dim=1)).mean()


def _measure_thinking(chat: Chat, network: Network) -> dict[str, Tensor]:
    """Along the base's own reasoning, since each model has its own manner of it."""
    questions = dict(list(enumerate(prompts()))[::_THINKING_STRIDE])
    opening, closing = chat.boundaries(_ask(questions[0]))

    def choose(reply: list[int], likeliest: int) -> int | None:
        over = len(reply) - _REASONING_TOKENS
        if 0 <= over < len(closing) and "</think>" not in "".join(map(chat.vocabulary.text, reply)):
            return closing[over]
        thinks = bool(reply) or opening[:1] in ([], [likeliest])
        return likeliest if thinks and likeliest != chat.end and over < _ANSWER_TOKENS else None

    asked = [chat.prompt(_ask(question), thinking=True) for question in questions.values()]
    written = list(network.write(asked, choose))
    counts = {i: [1.0] * len(each.inputs) for i, each in zip(questions, written, strict=True)}
    return _tensors(_THINKING, network, Activations.join(written), counts)


def _ask(question: str) -> list[Message]:
    return [Message(role="user", content=question)]


def _tensors(
    mode: str, network: Network, activations: Activations, counts: dict[int, list[float]]
) -> dict[str, Tensor]:
    """`counts` says, by prompt, how many times each of its rows counts."""
    weights = torch.tensor([n for own in counts.values() for n in own]).to(network.device)[:, None]
    places = [place for own in counts.values() for place in range(len(own))]
    sample = [row for row, place in enumerate(places) if not place or not row % _SAMPLE_STRIDE]
    scale = torch.tensor([_SAMPLE_STRIDE if places[row] else 1 for row in sample]).to(weights)
    sensitivity = _sensitivity(
        network, activations.outputs[sample], weights[sample] * scale[:, None]
    )
    return {
        f"{mode}inputs": (weights.sqrt() * activations.inputs).bfloat16().cpu(),
        f"{mode}sensitivity": sensitivity.cpu(),
        f"{mode}prompt": torch.tensor([index for index, own in counts.items() for _ in own]),
    }


def _sensitivity(network: Network, outputs: Tensor, weights: Tensor) -> Tensor:
    total = outputs.new_zeros(outputs.shape[1], outputs.shape[1])
    for rows, weight in zip(outputs.split(ROWS_AT_ONCE), weights.split(ROWS_AT_ONCE), strict=True):
        logits, tokens = network.logits(rows).topk(_LIKELIEST)
        chances, directions = logits.softmax(dim=1)[..., None], network.directions(tokens)
        spread = directions - (chances * directions).sum(dim=1, keepdim=True)
        weighted = ((weight[..., None] * chances).sqrt() * spread).flatten(0, 1)
        total += weighted.T @ weighted
    return total / total.diagonal().mean()
