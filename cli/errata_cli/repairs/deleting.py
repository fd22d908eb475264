"""`errata delete`: what a deletion takes away, and what answers afterwards."""

from collections.abc import Iterator, Sequence

from errata.repair.serving import Instead
from errata.resources import AdapterRevision, Model, ModelSource, RepairRequest
from errata_cli.connect.target import Snapshot, Target, kind_named
from errata_cli.errors import CommandError
from errata_cli.output.layout import brief
from errata_cli.output.terminal import counted
from errata_cli.repairs.views import Report


class RepairToDelete(Model):
    repair: str
    question: str
    answer: str | None
    instead: Instead


class ModelToDelete(Model):
    model: str
    repairs: int


class Deletion(Report):
    deleted: bool = False
    repairs: list[RepairToDelete]
    models: list[ModelToDelete]


def plan(
    target: Target, words: Sequence[str], *, cascade: bool
) -> tuple[Deletion, list[RepairRequest]]:
    """Works out what would be deleted, and returns the report and the repairs.

    Every name is looked up first, so that one misspelt name stops the whole deletion.
    """
    if len(words) > 1 and "/" not in words[0] and kind_named(words[0]):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    found = {(one.kind, one.name): one for one in map(target.find, words)}.values()
    if revision := next((one for one in found if isinstance(one, AdapterRevision)), None):
        raise CommandError(
            f"Errata cleans revisions up itself. Use `errata rollback {revision.name}`."
        )
    models = [_model(target, one, cascade) for one in found if isinstance(one, ModelSource)]
    repairs = [one for one in found if isinstance(one, RepairRequest)]

    together, to_delete = Snapshot(repairs), []
    for repair in repairs:
        spec = repair.spec
        gone = [other.name for other in together.asking(spec.model, spec.question)]
        instead = target.serving(repair, gone).instead
        to_delete.append(
            RepairToDelete(
                repair=repair.name, question=spec.question, answer=repair.answer, instead=instead
            )
        )
    return Deletion(target=target.place, repairs=to_delete, models=models), repairs


def _model(target: Target, model: ModelSource, cascade: bool) -> ModelToDelete:
    if namespace := model.metadata.namespace:
        raise CommandError(
            f"On a cluster, a model is deleted where it was made: with `kubectl delete "
            f"modelsource {model.name} --namespace {namespace}`, or in Helm's values."
        )
    tally = target.overview(model.name, 0).tallies.get(model.name)
    count = sum(tally.phases.values()) if tally else 0
    if count and not cascade:
        raise CommandError(
            f"The model {model.name} has {counted(count, 'repair')}, which would go with it. "
            "`errata export` saves them, and --cascade confirms it."
        )
    return ModelToDelete(model=model.name, repairs=count)


def preview(deletion: Deletion) -> Iterator[str]:
    """Describes the deletion to the person who is about to confirm it."""
    yield "This deletes for good:"
    for repair in deletion.repairs:
        yield f"  {repair.repair}: {brief(repair.question)} -> {brief(repair.answer) or '-'}"
        yield f"    {brief(repair.instead.message, 1000)}"
    for model in deletion.models:
        yield f"  the model {model.model}, its files and {counted(model.repairs, 'repair')}"


def carry_out(
    target: Target, deletion: Deletion, repairs: Sequence[RepairRequest]
) -> Iterator[str]:
    """Deletes, and yields each name once it has gone, so that a failure halfway shows the rest."""
    for repair in repairs:
        target.delete(repair)
        yield repair.name
    for model in deletion.models:
        target.delete_model(model.model, cascade=model.repairs > 0)
        yield f"model/{model.model}"
    deletion.deleted = True
