"""Showing a request, and approving or declining exactly that."""

from collections.abc import Callable

from errata.repair import edits, flags, needs
from errata.repair.approving import Approval
from errata.resources import EVERY_APPLICATION, ModelSource, RepairRequest
from errata.text import quote
from errata_cli.connect.target import Target, changed_meanwhile
from errata_cli.errors import CommandError
from errata_cli.output.layout import field, say
from errata_cli.output.terminal import tell
from errata_cli.repairs import pages, views

_WAYS = (
    "--question rewords it, --keep-context keeps the conversation, --application names whom it "
    "is for, and --as-is confirms that the answer is right for all of them."
)


def approve(
    target: Target,
    repair: RepairRequest,
    given: Approval,
    confirm: Callable[[], None],
    *,
    as_is: bool = False,
) -> RepairRequest:
    """Shows a waiting repair and what approving it does, calls `confirm`, and approves it."""
    if given.version not in (None, repair.metadata.resource_version):
        raise changed_meanwhile(repair.name)
    if repair.spec.withdrawn:
        raise CommandError(
            f"It was declined or undone. First run `errata reinstate {repair.name}`."
        )
    given = _confirmed(repair, given) if as_is else given
    # A found answer that is only confirmed keeps its evidence.
    if given.answer == repair.answer and flags.leaning(repair) is not flags.Leaning.ANSWER:
        given = given.model_copy(update={"answer": None})
    rescoped = bool(given.question or given.keep_context or given.applications)
    if not needs.waits(repair) and not flags.leaning(repair):
        if given.answer is None and given.lookup in (None, repair.spec.lookup) and not rescoped:
            tell(f"The repair {repair.name} is approved already.")
            return repair
        if not (repair.phase and repair.phase.unsuccessful):
            raise CommandError(
                f"The repair {repair.name} does not wait for approval. "
                "To change it, use `errata edit`."
            )

    say(pages.asked(views.of_repair(target.place, repair, None)), aside=True)
    mended = rescoped or (given.answer and flags.leaning(repair) is flags.Leaning.ANSWER)
    if not mended and (objection := flags.objection(repair)):
        raise CommandError(f"{objection} {_WAYS}")
    model = next((one for one in target.models() if one.name == repair.spec.model), None)
    say(_effect(repair, given, model), aside=True)
    confirm()
    try:
        approved = target.approve(repair, given)
    except (CommandError, edits.Refusal) as error:
        raise (
            CommandError(f"{error} {_WAYS}") if error.code == "needs_context" else error
        ) from None
    tell(f"Approved {repair.name}.")
    return approved


def _confirmed(repair: RepairRequest, given: Approval) -> Approval:
    """Fills an approval with the request's own words, which is how --as-is vouches for them."""
    if not flags.objection(repair):
        return given
    own = {
        "question": given.question or repair.spec.question,
        "answer": given.answer or repair.answer,
        "applications": given.applications or repair.spec.applications or [EVERY_APPLICATION],
    }
    return given.model_copy(update=own)


def _effect(repair: RepairRequest, given: Approval, model: ModelSource | None) -> list[str]:
    """Describes what an approval trains, and who gets that answer."""
    try:
        answer, lookup = needs.terms(repair, model, given.answer, given.lookup)
    except needs.AnswerRequired as need:
        if need.uncertain:
            message = (
                f"{quote(need.uncertain)} is uncertain. Give it, or the right one, with --answer."
            )
            raise CommandError(message) from None
        other = ", or --lookup to send its question to web search" if need.searchable else ""
        raise CommandError(f"It has no answer. Give one with --answer{other}.") from None
    applications = given.applications or repair.spec.applications
    spec = repair.spec.model_copy(update={"lookup": lookup, "applications": applications})
    searched = ", or by web search" if needs.would_search(spec, model) else ""
    # A reworded flag loses its context, unless that is kept.
    unbound = given.question and flags.completion_of(repair)
    bound = given.keep_context or (spec.context and not unbound)
    after = ", after the very same messages" if bound else ""
    return [
        *field("Reworded", None if given.question == spec.question else given.question),
        *field("To train", answer or repair.answer or f"what is found in its sources{searched}"),
        *field("Who gets it", f"{flags.audience(spec)}{after}"),
    ]


def decline(target: Target, repair: RepairRequest) -> RepairRequest:
    if flags.is_declined(repair):
        tell(f"The repair {repair.name} is declined already.")
        return repair
    if not needs.waits(repair):
        raise CommandError(
            f"{repair.name} does not wait for approval. To undo it, use `errata rollback`."
        )
    declined = target.decline(repair)
    tell(
        f"Declined {repair.name}. For {flags.DECLINED_DAYS} days, "
        f"`errata reinstate {repair.name}` takes that back."
    )
    return declined
