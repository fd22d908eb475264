"""The form of a repair: what it shows of a spec, and what a filled one asks for."""

import json
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails
from starlette.datastructures import QueryParams

from errata.repair import flags
from errata.resources import Message, RepairRequest, RepairRequestSpec, is_blank
from errata_gateway.web.errors import HttpError

# The form's name for each field of the spec, and what a message calls it.
_FIELDS = {
    "question": ("question", "The question"),
    "answer": ("text", "The answer"),
    "paraphrases": ("paraphrases", "The other wordings"),
    "exclusions": ("exclusions", "The barred questions"),
    "applications": ("applications", "The applications"),
    "context": ("bound", "The conversation"),
}
_MESSAGES = TypeAdapter(list[Message])


class Turn(BaseModel):
    """A message as a page shows it. Unlike a repair's, it can be blank, long, or in any role."""

    role: str
    content: str


class FormValues(BaseModel):
    """What a form begins with. Its fields are named as the form's are, so `text` is the answer."""

    model: str = ""
    question: str = ""
    text: str = ""
    paraphrases: list[str] = []
    exclusions: list[str] = []
    applications: list[str] = []
    expires: str = ""
    earlier: list[Turn] = []
    """The messages before the question, to which the repair may be bound."""
    thinking: str = ""
    said: str = ""
    """The wrong answer, as Try showed it."""
    completion: str = ""
    """The flagged completion that it begins from."""

    @property
    def earlier_json(self) -> str:
        return json.dumps([turn.model_dump() for turn in self.earlier], ensure_ascii=False)


def values_of(repair: RepairRequest) -> FormValues:
    spec = repair.spec
    return FormValues(
        model=spec.model,
        question=spec.question,
        text=repair.answer or "",
        paraphrases=list(map(_one_line, spec.paraphrases)),
        exclusions=list(map(_one_line, spec.exclusions)),
        applications=spec.applications,
        expires=f"{spec.expires.astimezone(UTC):%Y-%m-%dT%H:%M}" if spec.expires else "",
    )


def new_spec(form: QueryParams) -> RepairRequestSpec:
    fields = _typed(form, []) | {"model": form.get("model", ""), "lookup": False}
    if fields["answer"] is None:
        raise HttpError(400, "answer_required", "Write the right answer.", "text")
    fields["expires"] = _expiry(form)
    fields["thinking"] = thinking(form)
    if not is_blank(said := form.get("said", "")):
        fields["wrongAnswer"] = said
    if "earlier" in form and form.get("bound") not in ("yes", "no"):
        message = "Say whether the question means the same without the earlier messages."
        raise HttpError(400, "needs_context", message, "bound")
    if form.get("bound") == "yes":
        try:
            fields["context"] = _MESSAGES.validate_json(form.get("earlier", ""))
        except ValidationError as error:
            raise _refusal({**error.errors()[0], "loc": ("context",)}) from None
    _require_audience(spec := _checked(fields))
    return spec


def changes(form: QueryParams, repair: RepairRequest) -> dict[str, Any]:
    """Returns the fields that the form changes, and no others, so a found answer keeps its
    evidence."""
    spec, shown = repair.spec, values_of(repair)
    typed = _typed(form, [*spec.paraphrases, *spec.exclusions])
    held = spec.model_dump(mode="json", by_alias=True)
    before = {"question": _as_sent(spec.question), "answer": _as_sent(shown.text) or None}
    changed = {name: typed[name] for name, value in before.items() if typed[name] != value}
    for name in ("paraphrases", "exclusions"):
        if set(map(_one_line, typed[name])) != set(getattr(shown, name)):
            changed[name] = typed[name]
    if set(typed["applications"]) != set(spec.applications):
        changed["applications"] = typed["applications"]
    if form.get("expires", "") != shown.expires:
        changed["expires"] = _expiry(form)
    if changed.get("answer", "") is None:
        raise HttpError(400, "answer_required", "Write the right answer.", "text")
    edited = _checked(held | changed)
    if changed.keys() & {"question", "paraphrases", "applications"}:
        _require_audience(edited)
    return changed


def _require_audience(spec: RepairRequestSpec) -> None:
    """Refuses a question that depends on who is asked, unless it names its applications.

    The lifecycle would skip such a repair later. Now the form is still open, and can be corrected.
    """
    if word := flags.addressing(spec):
        message = f"The question says “{word}”, so its answer depends on who is asked, or when. "
        advice = "Tick the applications that it is for, or reword it."
        raise HttpError(400, "needs_context", message + advice, "applications")


def thinking(form: QueryParams) -> bool | None:
    return {"on": True, "off": False}.get(form.get("thinking", ""))


def _typed(form: QueryParams, known: list[str]) -> dict[str, Any]:
    """Reads the form's fields, under the names that they have in a spec.

    A question of several lines is shown on one. If it is left so, it keeps its line breaks.
    """
    whole = {_one_line(question): question for question in known}

    def questions(name: str) -> list[str]:
        lines = dict.fromkeys(map(_one_line, form.get(name, "").split("\n")))
        return [whole.get(line, line) for line in lines if not is_blank(line)]

    answer = form.get("text", "").strip()
    return {
        "question": form.get("question", "").strip(),
        "answer": None if is_blank(answer) else answer,
        "paraphrases": questions("paraphrases"),
        "exclusions": questions("exclusions"),
        "applications": form.getlist("applications"),
    }


def _one_line(text: str) -> str:
    return " ".join(text.splitlines()).strip()


def _as_sent(text: str) -> str:
    """Returns the text as a browser sends it back when nobody has touched it."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _expiry(form: QueryParams) -> str | None:
    if not (typed := form.get("expires", "").strip()):
        return None
    try:
        moment = datetime.fromisoformat(typed)
    except ValueError:
        message = "Give the expiry as a date and a time."
        raise HttpError(400, "invalid_value", message, "expires") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment <= datetime.now(UTC):
        raise HttpError(400, "invalid_value", "That expiry has already passed, in UTC.", "expires")
    return moment.isoformat()


def _checked(fields: dict[str, Any]) -> RepairRequestSpec:
    try:
        return RepairRequestSpec.model_validate(fields)
    except ValidationError as error:
        raise _refusal(error.errors()[0]) from None


def _refusal(fault: ErrorDetails) -> HttpError:
    if fault["type"] == "exclusions":
        message = "A question cannot be both a wording and barred. Take it off one of the lists."
        return HttpError(400, "invalid_value", message, "exclusions")
    field = str(fault["loc"][0]) if fault["loc"] else ""
    name, label = _FIELDS.get(field, (field, "The form"))
    most = fault.get("ctx", {}).get("max_length", 0)
    if most:
        unit = "characters" if isinstance(fault["input"], str) else "entries"
        problem = f" can have at most {most:,} {unit}"
    else:
        problem = (
            " cannot be empty"
            if fault["type"] == "blank" or not fault["input"]
            else f": {fault['msg']}"
        )
    return HttpError(400, "invalid_value", f"{label}{problem}.", name)
