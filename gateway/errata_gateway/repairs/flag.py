"""A thumbs-down as it waits in the history, and the request that is drafted from it."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from errata.repair import flags
from errata.repair.flags import Leaning
from errata.repair.ledgers import exclusions
from errata.repair.scopes import Turns
from errata.resources import Model, Repair, RepairRequest, RepairRequestSpec, apart_from, is_blank
from errata.resources.repair_request import MOST_EXCLUSIONS, MOST_PARAPHRASES
from errata.text import words
from errata_gateway.history.database import Json
from errata_gateway.history.entry import TRUNCATED
from errata_gateway.protocols.request import read_turns
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing import Checker, Policy, standalone
from errata_gateway.routing.conversation import Conversation
from errata_gateway.routing.question import find
from errata_gateway.web.keys import application_of

_TOOL_TURN = "tool-turn"
_LONGEST_REPLY = 8000


class Turn(Model):
    role: str
    content: str


class Flag(Model):
    """A thumbs-down with its conversation, from which a RepairRequest is drafted.

    It holds the conversation, so it stays in the history's database. A queued spec of a
    RepairRequest, which is what release 0.1 stored, can be read as one too.
    """

    model: str
    question: str
    """The user's own words in the last turn."""
    context: list[Turn] = []
    thinking: bool | None = None
    answer: str | None = None
    note: str | None = None
    approved: bool = False
    wrong_answer: str | None = None
    owner: str | None = None
    """The caller whose conversation it was."""
    asked: float | None = None
    repair: str | None = None
    """The repair that gave the reply."""
    wording: str | None = None
    """The wording by which that repair was reached."""
    after_tools: bool = False

    @property
    def turns(self) -> Turns:
        return tuple((turn.role, turn.content) for turn in self.context)


def flag_of(entry: Json, answer: str | None, note: str | None, *, approved: bool) -> Flag | str:
    """The flag on a history entry, or why there can be none."""
    # Neither a cut-off reply nor a tool's call says anything against the question.
    if entry["unfit"] not in (None, TRUNCATED, _TOOL_TURN):
        return str(entry["unfit"])
    turns = read_turns(entry["messages"]) if entry["messages"] else "too-long"
    if isinstance(turns, str):
        return turns
    asked = find(Conversation(turns, named_question=entry.get("question")), ())
    if asked is None or is_blank(asked.message):
        return "no-question"
    try:
        RepairRequestSpec(model=entry["model"], question=asked.message, answer=answer, note=note)
    except ValidationError:
        return "too-long"
    question = standalone.question_in(asked.message)
    bare = len(entry["messages"]) == 1 and turns[0][1].strip() == question
    reply = entry["answer"] if bare else _repeated_words(entry["answer"], note or "")
    return Flag(
        model=entry["model"],
        question=asked.message,
        context=[Turn(role=role, content=text) for role, text in asked.context],
        thinking=entry["thinking"]["effective"],
        answer=answer,
        note=note,
        approved=approved,
        wrong_answer=reply.strip()[:_LONGEST_REPLY] or None,
        owner=entry.get("owner"),
        asked=entry.get("created"),
        # A quoted reply says that it answers another question, so that repair is not at fault.
        repair=None if entry.get("reason") == RouteReason.QUOTED else entry.get("repair"),
        wording=entry.get("scope"),
        after_tools=entry["unfit"] == _TOOL_TURN,
    )


def _repeated_words(reply: str, note: str) -> str:
    """Returns only those words of the reply that the note repeats.

    A reply in a conversation may hold a person's data, while the note's own words reveal nothing
    new.
    """
    noted = set(words(note))
    pieces = re.findall(r"\w+(?:[.,:/-]\w+)*", reply[:_LONGEST_REPLY])
    return " ".join(piece for piece in pieces if noted.issuperset(words(piece)))


@dataclass(frozen=True)
class DraftedRepair:
    """The spec that is drafted from a flag, and what its question depends on, if anything."""

    spec: RepairRequestSpec
    leaning: Leaning | None


async def draft(flag: Flag, sender: str, cache: ResourceCache, checker: Checker) -> DraftedRepair:
    """The request for the flag's question alone, for the application in which it was asked.

    It is approved only if the flag is, and nothing about it needs a second look.
    """
    question, application = (
        standalone.question_in(flag.question),
        application_of(flag.owner or sender),
    )
    fields: dict[str, Any] = {
        "question": question,
        "applications": [application] if application else [],
        **flag.model_dump(include={"model", "thinking", "answer", "note", "wrong_answer"}),
        # The question is a client's text, whoever flags it, so it is not looked up on the web.
        "lookup": False,
    }
    needs_a_look = flag.after_tools
    if serving := _serving(flag, cache):
        fields |= _scope_of(serving, cache.requests[serving.name])
        fields["applications"] = fields["applications"] or serving.applications
        # The reply may have been wrong because the router took one question for another.
        needs_a_look |= bool(apart_from([question], serving.scope))
    spec = RepairRequestSpec.model_validate(fields)

    leaning = None if spec.context else standalone.leaning_of_words(spec.question, checker.reader)
    if not (leaning or serving):
        model = cache.models.get(flag.model)
        policy = Policy(wrappers=model.spec.routing.wrappers if model else ())
        conversation = question, flag.question, flag.turns
        if await standalone.leaning_on_conversation(*conversation, checker, policy):
            leaning = Leaning.EARLIER_TURNS
    if not leaning and _repeats_personal_text(flag, spec.question, checker):
        leaning = Leaning.ANSWER
    spec.approved = flag.approved and not (needs_a_look or leaning or flags.addressing(spec))
    return DraftedRepair(spec, leaning)


def _serving(flag: Flag, cache: ResourceCache) -> Repair | None:
    """The repair that gave the reply, if it still answers that wording."""
    request = cache.requests.get(flag.repair or "")
    route = cache.route_of(request) if request else None
    if route and flag.wording and not apart_from([flag.wording], route.repair.scope):
        return route.repair
    return None


def _scope_of(repair: Repair, request: RepairRequest) -> dict[str, Any]:
    """Returns the fields with which a new request replaces the repair wherever it applies."""
    barred = apart_from(exclusions(repair, request), [repair.question])
    return {
        "question": repair.question,
        "paraphrases": apart_from(repair.paraphrases, barred)[:MOST_PARAPHRASES],
        "exclusions": barred[:MOST_EXCLUSIONS],
        "context": repair.context,
    }


def _repeats_personal_text(flag: Flag, question: str, checker: Checker) -> bool:
    said = [*(text for role, text in flag.turns if role == "user"), flag.question]
    return standalone.repeats_personal_text(flag.answer or "", question, said, checker.reader)
