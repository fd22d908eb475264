"""The frozen base as a reader. It may only fill in a JSON form, and must first pass a test."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files

import yaml
from pydantic import TypeAdapter

from errata.engines.endpoint import EngineError, Json
from errata.errors import ErrataError
from errata.repair.acceptance import mentions
from errata.resources import Message, digest_of
from errata.store import Store
from errata.text import fold
from errata_trainer.asking import Asker
from errata_trainer.base_cache import CachedFile
from errata_trainer.reading.sentences import plain

log = logging.getLogger(__name__)

_RESULT = TypeAdapter(bool)
_PROMPTS = yaml.safe_load(files(__package__).joinpath("base.yaml").read_bytes())
_REPLY_TOKENS, _VERDICT_TOKENS = 96, 32
# For a sentence's number, and for what an engine adds to the template.
_NUMBER_TOKENS, _MARGIN_TOKENS = 8, 32
# How engines say that they cannot constrain a reply, or cannot parse what the base made of it.
_REFUSALS = (400, 422, 500, 501)


@dataclass(frozen=True)
class ChosenAnswer:
    """An answer that the base chose, with the index of its sentence."""

    index: int
    answer: str


class ContextTooSmall(ErrataError):
    """The engine's context is too small for even one sentence."""


def result_file(store: Store, fingerprint: str, asker: Asker) -> CachedFile:
    """Returns the file for the reading test's result.

    A change to the test or to the engine's settings gives another file, so that the base takes the
    test again.
    """
    entry = f"reading/{digest_of(_PROMPTS, asker.settings)}"
    return CachedFile(store, fingerprint, entry, "passed.json")


class BaseReader:
    """Has the base find or confirm an answer in a text."""

    def __init__(self, asker: Asker, context_size: int, record: CachedFile | None = None) -> None:
        """`record` keeps the result of the reading test for later steps."""
        self._asker, self._record = asker, record
        self._context_size = context_size
        # A model that always thinks cannot read: its reasoning would use up the few tokens that a
        # form gets.
        self._capable: bool | None = False if asker.chat.template.always_thinks else None
        self._vocabulary = asker.chat.vocabulary

    async def capable(self) -> bool:
        """Returns whether the base passes the reading test, which it takes at most once."""
        if self._capable is None:
            try:
                self._capable = await self._result()
            except ContextTooSmall:
                self._capable = False
            except EngineError as error:
                if error.status not in _REFUSALS:
                    raise
                self._capable = False
            log.info("The base %s the reading test", "passed" if self._capable else "failed")
        return self._capable

    async def _result(self) -> bool:
        with suppress(OSError, ValueError):
            if self._record and (path := self._record.fetch()):
                return _RESULT.validate_json(path.read_bytes())
        passed = await self._passes()
        if self._record:
            self._record.write(lambda path: path.write_bytes(_RESULT.dump_json(passed)))
        return passed

    async def _passes(self) -> bool:
        for case in _PROMPTS["support_test"]:
            said = await self.supports(case["question"], [case["sentence"]], case["answer"])
            if said != case["supported"]:
                return False
        for case in _PROMPTS["reading_test"]:
            choice = await self.choose(case["question"], case["sentences"])
            if (choice and fold(choice.answer)) != (case["answer"] and fold(case["answer"])):
                return False
        return True

    async def choose(
        self, question: str, sentences: Sequence[str], near: int = 0
    ) -> ChosenAnswer | None:
        """Asks the base for a sentence and an answer that is in it.

        A long text is read around `near`.
        """
        closing = f"Question: {question}"
        shown = self._fitting(sentences, near, self._room("reading", closing, _REPLY_TOKENS))
        lines = (f"{number}. {plain(sentences[index])}" for number, index in enumerate(shown, 1))
        form = {
            "sentence": {"type": "integer", "enum": list(range(len(shown) + 1))},
            "answer": {"type": "string"},
        }
        text = "\n".join(["Text:", *lines, "", closing])
        match await self._fill("reading", text, form, _REPLY_TOKENS):
            case {"sentence": int(number), "answer": str(answer)} if 0 < number <= len(shown):
                index = shown[number - 1]
                if answer.strip() and mentions(sentences[index], answer):
                    return ChosenAnswer(index, answer.strip())
        return None

    async def supports(self, question: str, sentences: Sequence[str], answer: str) -> bool:
        """Whether the last sentence gives this answer. Those before it say what it speaks of."""
        closing = f"Question: {question}\nProposed answer: {answer}"
        room = self._room("supporting", closing, _VERDICT_TOKENS)
        shown = self._fitting(sentences, len(sentences) - 1, room)
        text = f"Quotation: {' '.join(plain(sentences[index]) for index in shown)}\n\n{closing}"
        form = {"supported": {"type": "boolean"}}
        return await self._fill("supporting", text, form, _VERDICT_TOKENS) == {"supported": True}

    def _room(self, task: str, text: str, reply: int) -> int:
        prompt = self._asker.chat.prompt(self._messages(task, text))
        return self._context_size - len(prompt) - reply - _MARGIN_TOKENS

    def _fitting(self, sentences: Sequence[str], near: int, room: int) -> list[int]:
        """Returns the indices of the sentences nearest to `near` that fit into that many tokens."""
        shown, vocabulary = [], self._vocabulary
        for index in sorted(range(len(sentences)), key=lambda index: abs(index - near)):
            line = vocabulary.as_text(plain(sentences[index]))
            room -= len(vocabulary.encode_prompt(line)) + _NUMBER_TOKENS
            if room < 0:
                break
            shown.append(index)
        if not shown:
            raise ContextTooSmall
        return sorted(shown)

    def _messages(self, task: str, text: str) -> list[Message]:
        # One message, because some templates refuse a system prompt.
        content = f"{_PROMPTS[task]}\n\n{self._vocabulary.as_text(text)}"
        return [Message(role="user", content=content)]

    async def _fill(self, task: str, text: str, form: Json, limit: int) -> object:
        schema = {
            "type": "object",
            "properties": form,
            "required": list(form),
            "additionalProperties": False,
        }
        async with self._asker.turns:
            choice = await self._asker.engine.complete(
                self._messages(task, text),
                None,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": task, "strict": True, "schema": schema},
                },
                temperature=0,
                max_tokens=limit,
            )
        try:
            return json.loads(choice["message"].get("content") or "")
        except ValueError:
            return None  # It ran into the limit.
