"""What each engine should have loaded."""

from errata.engines.state import EngineFiles, EngineSpec, EngineState
from errata.lifecycle.state import RunEngine, StopEngine
from errata.lifecycle.steps import priority
from errata.lifecycle.working import WorkingState
from errata.resources import AdapterRevision, Base, ModelSource, RepairPhase, RevisionPhase, Runtime
from errata.steps import GroundTask

_UNROUTED = (RevisionPhase.REJECTED, RevisionPhase.WITHDRAWN)
_TO_COME = (RepairPhase.TRAINING, RepairPhase.VALIDATING)


def wanted(state: WorkingState, model: ModelSource | None) -> EngineSpec | None:
    """Returns what the engine of this model's base should run. The model may be the outgoing
    one."""
    if model is None or (base := model.status.base) is None:
        return None
    engine = state.observed.engines[state.engine_index(model)]
    held = (
        *state.active_and_previous(),
        *(candidate for candidate in state.candidates if not awaits_turn(state, candidate)),
    )
    revisions = [
        revision for revision in held if revision.spec.base_fingerprint == base.fingerprint
    ]
    runtime = model.spec.runtime if model.prepared else _as_before(state, model, base)
    if not base.loads_on(runtime.engine):
        return None
    recipes = {model.spec.training.recipe, *(revision.spec.recipe for revision in revisions)}
    recipes |= state.observed.asleep.recipes
    files = EngineFiles.of(base)
    files.positions = runtime.positions(base)
    files.all_modules = runtime.traits.reserves_adapter_modules and "classic" in recipes
    if engine.spec and not model.prepared:
        files.all_modules = engine.spec.files.all_modules
    if runtime.restarts_to_load:
        files.adapters = _adapters(state, engine, base.fingerprint, revisions)
    spec = EngineSpec(files=files, runtime=runtime)
    return spec.model_copy(update={"unavailable": _unavailable(engine, spec)})


def awaits_turn(state: WorkingState, candidate: AdapterRevision) -> bool:
    """Whether a trained candidate must wait before an engine that restarts may load it.

    A restart interrupts whatever is asking the engine, and a failed one must have a single cause.
    So candidates are loaded one by one, and only an urgent one takes another's place.
    """
    spec = state.engine.spec
    if not (spec and spec.runtime.restarts_to_load and candidate.digest):
        return False
    if candidate.validated:
        return False
    trained = [other for other in state.candidates if other.digest]
    loaded = [other for other in trained if other.digest in spec.files.adapters]
    if any(other.validated for other in loaded):
        # A restart now would delay the validated candidate's promotion.
        return candidate.digest not in spec.files.adapters
    urgent = [other for other in trained if priority.urgent(state, other)]
    staying = [other for other in loaded if not urgent or priority.may_proceed(state, other)]
    if staying:
        return candidate is not staying[0]
    if candidate is not (urgent or trained)[0]:
        return True
    # A bulk candidate lets a running ground step finish first. This looks at the steps, since a
    # request can be in Grounding while it waits for the engine, and each would then wait for the
    # other.
    unfinished = (files.step for files in state.observed.steps.values() if not files.result)
    return not urgent and any(step and isinstance(step.task, GroundTask) for step in unfinished)


def _as_before(state: WorkingState, model: ModelSource, base: Base) -> Runtime:
    """Returns the runtime settings that the old base had before the source was edited.

    Settings that come with a new source are meant for it, and may not suit the old base.
    """
    runtime = model.spec.runtime
    # The thinking default follows the spec, because the gateway reads it from there.
    shared = ("replicas", "thinking") if base.can_think else ("replicas",)
    before = state.observed.record.runtime or runtime
    return before.model_copy(update={name: getattr(runtime, name) for name in shared})


def _unavailable(engine: EngineState, spec: EngineSpec) -> int:
    """Says how many replicas may be down during a rollout.

    A rollout starts with none, so that old replicas serve until new ones are ready. That is raised
    only if the new ones have no room beside the old.
    """
    current = engine.spec
    begun = current and (current.files, current.runtime) == (spec.files, spec.runtime)
    if not current or not begun or engine.settled or engine.outdated:
        return 0
    if current.unavailable or not engine.crowded:
        return current.unavailable
    # Replicas that have no node anyway, as when an autoscaler wants too many, already count as
    # down. So one more than those must be allowed.
    return 1 + max(0, spec.runtime.replicas - sum(replica.placed for replica in engine.replicas))


def _adapters(
    state: WorkingState, engine: EngineState, fingerprint: str, held: list[AdapterRevision]
) -> list[str]:
    """Returns the adapters that the engine should start with.

    It needs the active, previous and candidate ones. Others that it has loaded may stay, if
    removing them is not worth a restart.
    """
    intact = (revision for revision in held if not revision.status.damage)
    needed = {
        digest for revision in intact if (digest := revision.digest or revision.status.resumed_from)
    }
    # One that the store lacks would keep the engine from starting.
    needed = (needed & state.observed.adapters) | state.observed.asleep.adapters
    if engine.spec is None or engine.spec.files.fingerprint != fingerprint:
        return sorted(needed)

    # A retired adapter stays until the restart for the next candidate. So does a rejected or
    # withdrawn one, if a restart may mean an outage (on a GPU) or another is due anyway. One that
    # failed, or holds a deleted request, goes at once.
    more_to_come = any(request.phase in _TO_COME for request in state.requests)
    may_stay = (RevisionPhase.RETIRED, *(_UNROUTED if engine.gpu or more_to_come else ()))
    ledgers, loaded = state.ledgers(), engine.spec.files.adapters
    harmless = {
        revision.digest
        for revision in state.revisions.values()
        if revision.status.phase in may_stay
        and revision.digest in state.observed.adapters
        and not ledgers.holds_deleted(revision)
    }
    # The outgoing engine is not restarted to drop an adapter: the new base's engine may be waiting
    # for room, and would take its place.
    if fingerprint != state.fingerprint:
        harmless |= state.observed.adapters
    return loaded if needed <= set(loaded) <= needed | harmless else sorted(needed)


def steady(state: WorkingState) -> bool:
    """Whether every replica holds what is wanted, and no rollout is about to replace them."""
    engine = state.engine
    return engine.settled and not engine.outdated and engine.spec == wanted(state, state.model)


def load(state: WorkingState) -> None:
    """Asks the platform to start, change or stop each engine, so that it runs what is wanted."""
    if state.base_lost:
        # An engine that is down may still have the damaged file mapped. It is stopped, and started
        # anew once the base is back.
        if state.engine.spec and not state.engine.urls:
            state.actions.append(StopEngine(state.engine_index(state.model)))
        return
    if state.model and state.fingerprint is None:
        return
    models = {state.engine_index(model): model for model in (state.outgoing, state.model) if model}
    for engine_index, engine in enumerate(state.observed.engines):
        if (model := models.get(engine_index)) is None:
            if engine.spec:
                state.actions.append(StopEngine(engine_index))
            continue
        spec = wanted(state, model)
        if spec and not engine.refused and (spec != engine.spec or engine.outdated):
            state.actions.append(RunEngine(model, spec, engine_index))
