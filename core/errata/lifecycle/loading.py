"""What the engine should have loaded."""

from errata.engine import EngineFiles, EngineSpec
from errata.lifecycle.draft import Draft
from errata.lifecycle.state import RunEngine, StopEngine
from errata.resources import RevisionPhase


def wanted(draft: Draft) -> EngineSpec | None:
    """The base with the active, previous and candidate adapters."""
    if draft.model is None or draft.fingerprint is None:
        return None
    needed = {each.digest for each in (*draft.held(), draft.candidate) if each and each.digest}
    files = EngineFiles(fingerprint=draft.fingerprint, adapters=sorted(needed))

    # Loading needs a new process. An adapter that has only retired is not worth one: it goes
    # with the next candidate. One that was rejected, withdrawn or purged goes at once.
    current = draft.observed.engine.spec
    if current and current.files.fingerprint == draft.fingerprint:
        ledgers = draft.ledgers()
        harmless = {
            revision.digest
            for revision in draft.revisions.values()
            if revision.status.phase is RevisionPhase.RETIRED
            and revision.digest in draft.observed.adapters
            and not ledgers.holds_deleted(revision)
        }
        if needed <= set(current.files.adapters) <= needed | harmless:
            files = current.files
    return EngineSpec(files=files, runtime=draft.model.spec.runtime)


def steady(draft: Draft) -> bool:
    """Whether every replica holds what is wanted, and no rollout is about to replace them."""
    engine = draft.observed.engine
    return engine.settled and not engine.outdated and engine.spec == wanted(draft)


def load(draft: Draft) -> None:
    engine, spec = draft.observed.engine, wanted(draft)
    if draft.model is None:
        if engine.spec:
            draft.actions.append(StopEngine())
    elif spec and (spec != engine.spec or engine.outdated):
        draft.actions.append(RunEngine(draft.model, spec))
