"""A pod's settings: the chart's and the ModelSource's, laid over each other."""

from functools import reduce
from typing import Any

from errata.kubernetes.api import Json
from errata.resources import ModelSource, Pod
from errata_operator.settings import Settings

_AMOUNTS = ("requests", "limits")


def of_engine(settings: Settings, own: Pod) -> Pod:
    """Returns an engine's pod settings: the ModelSource's own, over the chart's."""
    return _with_gpu_settings(settings, [settings.engines], own)


def of_step(settings: Settings, model: ModelSource, kind: str, *, gpu: bool) -> Pod:
    """Returns a step's pod settings, which ask for a GPU only if the step is to have one."""
    resource = settings.gpu.resource
    chart = [settings.all_steps, settings.steps.of(kind) or Pod()]
    own = model.spec.steps.of(kind) or Pod()
    pod = _merge(*chart, own)
    if not gpu:
        resources = pod.resources.document() if pod.resources else {}
        without = {side: _without(amounts, resource) for side, amounts in resources.items()}
        return Pod.model_validate(pod.document() | {"resources": without})
    if model.spec.training.device != "auto" and not gpus(settings, pod.document()):
        chart.append(Pod.model_validate({"resources": {"limits": {resource: 1}}}))
    return _with_gpu_settings(settings, chart, own)


def gpus(settings: Settings, container: Json) -> int:
    """Counts the GPUs that a container, or a pod's settings, ask for."""
    resources = container.get("resources", {})
    named = (resources.get(side, {}).get(settings.gpu.resource, "0") for side in _AMOUNTS)
    return max(int(amount) if str(amount).isdigit() else 1 for amount in named)


def _with_gpu_settings(settings: Settings, chart: list[Pod], own: Pod) -> Pod:
    plain = _merge(*chart, own)
    return _merge(*chart, settings.gpu.pod, own) if gpus(settings, plain.document()) else plain


def _without(amounts: Json, resource: str) -> Json:
    return {name: amount for name, amount in amounts.items() if name != resource}


def _merge(*layers: Pod) -> Pod:
    documents = [
        layer.model_dump(include=set(Pod.model_fields), exclude_none=True) for layer in layers
    ]
    return Pod.model_validate(reduce(_over, documents))


def _over(lower: Any, upper: Any) -> Any:
    """Lays one setting over another: maps are merged, and lists are joined.

    An affinity is replaced whole, because the terms of two would not make sense together.
    """
    if isinstance(lower, list):
        return lower + [item for item in upper if item not in lower]
    if not isinstance(lower, dict):
        return upper
    both = (lower.keys() & upper.keys()) - {"affinity"}
    return lower | upper | {name: _over(lower[name], upper[name]) for name in both}
