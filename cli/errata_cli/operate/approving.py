"""Showing a request, and approving exactly that."""

from collections.abc import Callable

from pydantic import TypeAdapter

from errata import approval
from errata.resources import RepairRequest
from errata.resources.common import Answer
from errata.text import quote
from errata_cli.operate import pages, views
from errata_cli.operate.layout import field, say
from errata_cli.operate.requesting import checked
from errata_cli.operate.target import Cannot, Target, changed
from errata_cli.terminal import tell


def approve(
    target: Target,
    name: str,
    answer: str | None,
    lookup: bool | None,
    version: str | None,
    confirm: Callable[[], None],
) -> RepairRequest:
    snapshot = target.snapshot()
    repair = snapshot.find(name) if "/" in name else snapshot.find("repair", name)
    if not isinstance(repair, RepairRequest):
        raise Cannot("Only a repair is approved here. For a tuned base, see `errata tune approve`.")
    if version not in (None, repair.metadata.resource_version):
        raise changed(repair.name)
    if answer is not None:
        answer = checked(TypeAdapter[str](Answer), answer, "answer").strip()
    # A found answer that is only confirmed keeps its evidence.
    answer = None if answer == repair.answer else answer
    if not approval.waits(repair):
        if answer is None and lookup in (None, repair.spec.lookup):
            tell(f"The repair {repair.name} is approved already.")
            return repair
        if not (repair.phase and repair.phase.unsuccessful):
            raise Cannot(
                f"The repair {repair.name} does not wait for approval. "
                "To give its question another answer, use `errata repair`."
            )

    say(pages.asked(views.of_repair(target.place, repair, None)), aside=True)
    try:
        terms = approval.terms(repair, snapshot.models.get(repair.spec.model), answer, lookup)
    except approval.AnswerRequired as need:
        if need.uncertain:
            message = (
                f"{quote(need.uncertain)} is uncertain. Give it, or the right one, with --answer."
            )
            raise Cannot(message) from None
        other = ", or --lookup to send its question to web search" * need.searchable
        raise Cannot(f"It has no answer. Give one with --answer{other}.") from None
    search = (
        "its sources, and on the web" if terms[1] and not repair.spec.given_note else "its sources"
    )
    say(field("To train", answer or repair.answer or f"what is found in {search}"), aside=True)
    confirm()
    approved = target.approve(repair, *terms)
    tell(f"Approved {repair.name}.")
    return approved
