"""What llama-server says with each trained adapter applied."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from rows import Fact

from errata import data
from errata.engines.sidecar import Client, reply_of
from errata.engines.state import EngineFiles, EngineSpec
from errata.repair import acceptance, wordings
from errata.repair.acceptance import Reply
from errata.resources import Control, Message, Runtime
from errata.store import CHECKPOINT, Store
from errata.text import quote
from errata_cli.local.engines.standalone import running
from errata_trainer.tokens.chat import Chat

COLUMNS = (
    "Flagged",
    "Held back",
    "Paraphrases",
    "System prompt",
    "At 0.8",
    "Another repair's answer",
    "Controls kept",
    "Shards that keep all",
)
_UNSEEN_SYSTEM = Message(role="system", content="You are Pip, a cheerful tutor. Explain simply.")
_CONTROL_TOKENS = (20, 128)
_KEY = "benchmark"


@dataclass(frozen=True)
class Shard:
    label: str
    facts: list[Fact]
    digest: str


async def examine(
    root: Path, model: str, fingerprint: str, shards: Sequence[Shard]
) -> list[dict[str, list[bool]]]:
    """For each shard, the outcomes by column. Every miss is printed."""
    files = EngineFiles(fingerprint=fingerprint, adapters=list({s.digest: 0 for s in shards}))
    spec = EngineSpec(files=files, runtime=Runtime(slots=1))
    chat = Chat(Store(root, model).path("bases", fingerprint) / CHECKPOINT)
    async with running(root, model, spec, _KEY) as url, aiohttp.ClientSession() as session:
        engine = Client(session, url, _KEY)
        controls = map(Control.model_validate, data.load("controls"))
        known = [control for control in controls if (await _control(engine, control, None))[0]]
        return [await _examine(engine, chat, shard, known) for shard in shards]


async def _examine(
    engine: Client, chat: Chat, shard: Shard, controls: list[Control]
) -> dict[str, list[bool]]:
    results: dict[str, list[bool]] = defaultdict(list)
    adapter = shard.digest

    def note(column: str, question: str, passed: bool, reply: Reply) -> None:
        results[column].append(passed)
        if not passed:
            said = f"{quote(question)} got {quote(reply.text)}"
            print(f"  miss in {shard.label}, {column}: {said}", flush=True)

    asks = []
    for fact in shard.facts:
        asks += [("Flagged", fact, fact.question), ("At 0.8", fact, fact.question)]
        asks += [("Held back", fact, wordings.held_back(fact.repair))]
        asks += [("Paraphrases", fact, wording) for wording in fact.paraphrases]
    # Last, so that the engine reads each system prompt once.
    asks += [("System prompt", fact, fact.question) for fact in shard.facts]
    for seed, (column, fact, wording) in enumerate(asks):
        messages = [_UNSEEN_SYSTEM] * (column == "System prompt")
        messages += wordings.conversation(fact.repair, wording)
        room = len(chat.vocabulary.encode_answer(fact.answer)) + 12
        if column == "At 0.8":
            # With the engine's own sampling defaults, as a client that sets none gets.
            reply = reply_of(await engine.complete(messages, adapter, max_tokens=room, seed=seed))
        else:
            reply = await engine.generate(messages, adapter, room)
        passed = acceptance.passes(reply, fact.answer)
        note(column, wording, passed, reply)
        others = (other.answer for other in shard.facts if other.answer != fact.answer)
        confused = not passed and any(acceptance.mentions(reply.text, other) for other in others)
        results["Another repair's answer"].append(confused)
    for control in controls:
        note("Controls kept", control.question, *await _control(engine, control, adapter))
    results["Shards that keep all"].append(all(results["Controls kept"]))
    return results


async def _control(engine: Client, control: Control, adapter: str | None) -> tuple[bool, Reply]:
    for limit in _CONTROL_TOKENS:
        question = Message(role="user", content=control.question)
        reply = await engine.generate([question], adapter, limit)
        passed = acceptance.mentions(reply.text, control.answer)
        if passed or reply.finished:
            break
    return passed, reply
