"""Which model, if any, judges questions for a model."""

from collections.abc import Mapping

from errata.resources import ModelSource


def judge_of(model: ModelSource, models: Mapping[str, ModelSource]) -> ModelSource | None:
    """The ModelSource that `spec.routing.judge` names, if its current base has passed the exam."""
    name = model.judge_name
    named = model if name == model.name else models.get(name or "")
    return named if named and named.exam and named.exam.passed else None
