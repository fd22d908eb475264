"""An in-memory platform for the lifecycle, with a clock and steps that tests can make fail."""

import hashlib
import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from errata import steps
from errata.control.incremental import Planner
from errata.engines.state import EngineState, Replica
from errata.lifecycle import plan as lifecycle
from errata.lifecycle import state
from errata.lifecycle.state import Job, Observed, StepFiles
from errata.repair.ledgers import Ledgers
from errata.repair.scopes import Scopes
from errata.resources import (
    Adapter,
    Base,
    Evidence,
    ExamResult,
    Finding,
    Metadata,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
    Thought,
    TrainingFigures,
    Verdict,
)
from errata.resources.record import Record
from errata.steps import Failure, Result

FIGURES = TrainingFigures(
    initial_loss=5,
    final_loss=0,
    updates=3,
    stop_reason="Learned",
    optimizer="Adam",
    seconds=1,
    device="cpu",
    examples=4,
    rank=8,
)
# Answers that make the stand-in validation reject a candidate, or grounding skip a request.
UNLEARNABLE, HARMFUL, KNOWN = "unlearnable", "harmful", "known"
FULL = Failure(reason="StoreFull", message="The store has no space left.")
UNREADABLE = Failure(reason="StoreUnreachable", message="The store cannot be read.")
ONLINE = "Online"
PASSED = ExamResult(passed=True, threshold=1, spread=2, right=60, total=64, message="Passed.")
ENGINE_INDEXES = ("engine", "second")


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def read(inquiry):
    """A text of one word is the answer, and with a question mark an uncertain one."""
    texts = {"note": inquiry.note, "document": "".join(each.text for each in inquiry.documents)}
    kind = next(filter(texts.get, texts), "web" if inquiry.web else "document")
    text = texts.get(kind, ONLINE)
    if not text or " " in text:
        reason = "NoAnswerInNote" if inquiry.note else "NoEvidence"
        return Evidence(kind=kind, outcome="NotFound", reason=reason, message="Nothing there.")
    outcome = "Uncertain" if text.endswith("?") else "Found"
    return Evidence(kind=kind, outcome=outcome, answer=text.strip("?"), quote=text, source=kind)


def widened(task, repair):
    """What a judge writes for a repair that has nothing of the kind yet."""
    if task.judge is None or repair.rewordings or repair.near_misses:
        return {}
    return {"rewordings": [f"Say, {repair.question}"], "near_misses": [f"Not {repair.question}"]}


def succeed(step):
    """The output of a step that runs to its end."""
    match task := step.task:
        case steps.PrepareTask():
            base = Base(uri=task.uri, fingerprint=sha(task.uri), architecture="llama")
            base.can_think = "thinker" in task.uri
            base.always_thinks = "always-thinker" in task.uri
            return steps.Prepared(base=base)
        case steps.EvidenceTask():
            return steps.Gathered(evidence=list(map(read, task.inquiries)))
        case steps.ExamTask():
            return steps.Examined(result=PASSED)
        case steps.GroundTask():
            skip = Failure(reason="AlreadyCorrect", message="Right already.")
            return steps.Grounded(
                groundings=[
                    steps.Grounding(
                        name=trial.repair.name,
                        before="Wrong.",
                        passed=False,
                        thoughts=[
                            Thought(wording=wording, reasoning=task.fingerprint)
                            for wording in trial.repair.scope
                            if trial.repair.thinking
                        ],
                        **widened(task, trial.repair),
                        skip=skip if trial.repair.answer == KNOWN else None,
                    )
                    for trial in task.trials
                ]
            )
        case steps.TrainTask():
            digest = sha(task.model_dump_json())
            return steps.Trained(
                adapter=Adapter(digest=digest, peft_digest=digest),
                figures=FIGURES,
            )
    findings = [
        Finding(reason="NotLearned", message="No.", repair=repair.name)
        if repair.answer == UNLEARNABLE
        else Finding(reason="ControlBroken", message="No.")
        for repair in (trial.repair for trial in task.trials)
        if repair.answer in (UNLEARNABLE, HARMFUL)
    ]
    verdict = Verdict(digest=task.adapter.digest, accepted=not findings, findings=findings)
    return steps.Validated(verdict=verdict)


class World:
    def __init__(self):
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.model = None
        self.requests, self.revisions, self.jobs, self.steps = {}, {}, {}, {}
        self.bases, self.adapters = set(), set()
        self.damaged, self.trouble = {}, None
        """`trouble` may be set to FULL or UNREADABLE, and back."""
        self.record, self.engine = Record(), EngineState()
        self.second = EngineState()
        """The engine in the other place."""
        self.others = {}
        """What a pass is shown of other models: the judge, and whether this one is theirs."""
        self.trained_on = {}
        self.done = []
        """Every action so far."""
        self.perform = succeed
        """From a step to its output, its Failure, or the Job that it is left as."""
        self.engine_trouble = lambda spec: None
        self.planner, self._shown = Planner(), {}
        self.compares = False
        """Check each plan against the one for the whole state, with nothing asleep."""
        self._uids = itertools.count()

    # What users do.

    def apply_model(self, uri="hf://org/model", annotations=None, **spec):
        document = {"metadata": {"name": "chat"}, "spec": {"source": {"uri": uri}, **spec}}
        model = ModelSource.model_validate(document)
        model.metadata.annotations = annotations
        if self.model:
            model.status = self.model.status
            model.metadata.generation = self.model.metadata.generation + 1
        self.model = model

    def apply(self, name, question, answer=None, **more):
        spec = RepairRequestSpec(model="chat", question=question, answer=answer, **more)
        self.now += timedelta(milliseconds=10)
        if held := self.requests.get(name):
            held.metadata.generation += spec != held.spec
            held.spec = spec
        else:
            uid = f"uid-{next(self._uids)}"
            metadata = Metadata(name=name, uid=uid, creation_timestamp=self.now)
            self.requests[name] = RepairRequest(metadata=metadata, spec=spec)

    def edit(self, name, **changes):
        spec = self.requests[name].spec.model_dump(by_alias=False, exclude={"model"})
        self.apply(name, **spec | changes)

    def repair(self, name, question, answer=None, **more):
        self.apply(name, question, answer, **more)
        self.settle()
        return self.requests[name].status

    def withdraw(self, name):
        self.revisions[name].spec.withdrawn = True

    def lose_status(self):
        for resource in filter(
            None, (self.model, *self.requests.values(), *self.revisions.values())
        ):
            resource.status = type(resource.status)()

    def skip_what_an_adapter_answers(self):
        """From now on the ground step finds duplicates, as the real one does."""
        usual = self.perform

        def perform(step):
            output = usual(step)
            if isinstance(output, steps.Grounded):
                for trial, grounding in zip(step.task.trials, output.groundings, strict=True):
                    served = self.answer(trial.repair.question) == trial.repair.answer
                    if served and not trial.needed:
                        grounding.skip = Failure(reason="AlreadyCorrect", message="Right.")
            return output

        self.perform = perform

    # What befalls the store.

    def corrupt(self, name):
        """A base or an adapter. Like `lose`, it is noticed by the next pass."""
        area = "bases" if name in self.bases else "adapters"
        getattr(self, area).remove(name)
        self.damaged[area, name] = f"{area}/{name} does not match its manifest."

    def lose(self, name):
        self.bases.discard(name)
        self.adapters.discard(name)

    def wipe_store(self):
        self.steps, self.bases, self.adapters, self.record = {}, set(), set(), Record()
        self.damaged = {}

    # What users see.

    def routes(self):
        ledgers = Ledgers(self.revisions.values(), self.requests.values(), self.now)
        return ledgers.routes(self.model) if self.model else []

    def answer(self, question, application=None):
        route = Scopes(self.routes()).decide(question, (), False, application).route
        return route.repair.answer if route else None

    def phases(self):
        return {name: request.status.phase for name, request in self.requests.items()}

    def started(self, kind):
        starts = (each.step for each in self.done if isinstance(each, state.StartStep))
        return [step.name for step in starts if step.task.kind == kind]

    def tasks(self, kind):
        starts = (each.step for each in self.done if isinstance(each, state.StartStep))
        return [step.task for step in starts if step.task.kind == kind]

    def stored_text(self):
        steps_ = (files.step for files in self.steps.values() if files.step)
        held = (*self.revisions.values(), *steps_, *self.requests.values(), self.record)
        return " ".join(each.model_dump_json() for each in held)

    # What the platform does.

    @property
    def engines(self):
        return self.engine, self.second

    def plan(self):
        observed = Observed(
            "chat",
            self.model,
            sorted(map(self.shown, self.requests.values()), key=lambda each: each.name),
            list(map(self.shown, self.revisions.values())),
            dict(self.jobs),
            self.engines,
            dict(self.steps),
            frozenset(self.bases),
            frozenset(self.adapters),
            self.record,
            dict(self.damaged),
            self.trouble,
            **self.others,
        )
        if self.trouble is UNREADABLE:
            nothing = {"steps": {}, "bases": frozenset(), "adapters": frozenset(), "damaged": {}}
            observed = replace(observed, **nothing, record=Record(), store_unreadable=True)
        plan = self.planner.plan(observed, self.now)
        if self.compares:
            assert plan == lifecycle.plan(observed, self.now)
        return plan

    def shown(self, resource):
        """As a platform shows it: the same object until it changes."""
        key, text = (resource.kind, resource.name), resource.model_dump_json()
        if self._shown.get(key, [None])[0] != text:
            self._shown[key] = text, resource.model_copy(deep=True)
        return self._shown[key][1]

    def reconcile(self, crash_after=None):
        plan = self.plan()
        self.carry_out(plan.actions[:crash_after])
        return plan

    def carry_out(self, actions):
        for action in actions:
            self.done.append(action)
            self._apply(action)

    def _apply(self, action):
        writes = state.WriteRecord | state.StartStep | state.FailStep
        assert not (self.trouble and isinstance(action, writes))
        match action:
            case state.WriteStatus(resource):
                held = {"RepairRequest": self.requests, "AdapterRevision": self.revisions}
                target = held[resource.kind][resource.name] if resource.kind in held else self.model
                target.status = resource.status.model_copy(deep=True)
            case state.WriteRecord(record):
                self.record = record.model_copy(deep=True)
            case state.CreateRevision(revision):
                assert revision.name not in self.revisions
                self.revisions[revision.name] = revision.model_copy(deep=True)
            case state.DeleteRevision(revision):
                del self.revisions[revision.name]
            case state.StartStep(_, step):
                assert step.name not in self.jobs
                self.steps[step.name], self.jobs[step.name] = StepFiles(step), Job()
            case state.StopJob(name):
                self.jobs.pop(name, None)
            case state.FailStep(name, result):
                self.steps[name] = StepFiles(self.steps[name].step, result)
            case state.RunEngine(_, spec, place):
                setattr(
                    self, ENGINE_INDEXES[place], EngineState(spec, self.engines[place].replicas)
                )
            case state.StopEngine(place):
                setattr(
                    self, ENGINE_INDEXES[place], EngineState(None, self.engines[place].replicas)
                )
            case state.RemoveFiles("steps", name):
                del self.steps[name]
            case state.RemoveFiles(area, name) if (area, name) in self.damaged:
                del self.damaged[area, name]
            case state.RemoveFiles(area, name):
                getattr(self, area).remove(name)
            case state.ForgetModel():
                self.wipe_store()

    def run_jobs(self):
        for name, job in self.jobs.items():
            if job.ended:
                continue
            if self.trouble or name not in self.steps:
                self.jobs[name] = Job(ended=True)  # It has nowhere to write its result.
                continue
            step = self.steps[name].step
            outcome = self.perform(step)
            if isinstance(outcome, Job):
                self.jobs[name] = outcome
                continue
            if isinstance(outcome, steps.Prepared):
                self._publish("bases", outcome.base.fingerprint)
            if isinstance(outcome, steps.Trained):
                self._publish("adapters", outcome.adapter.digest)
                self.trained_on[outcome.adapter.digest] = step.task.fingerprint
            field = "failure" if isinstance(outcome, Failure) else "output"
            self.steps[name] = StepFiles(step, Result(finished_at=self.now, **{field: outcome}))
            self.jobs[name] = Job(ended=True)

    def _publish(self, area, name):
        if (area, name) not in self.damaged:  # A name that is taken keeps its files.
            getattr(self, area).add(name)

    def roll_engine(self):
        self.engine, self.second = map(self._rolled, self.engines)

    def _rolled(self, engine):
        spec = engine.spec
        if spec is None or not spec.runtime.replicas:
            return EngineState(spec)
        if trouble := self.engine_trouble(spec):
            serving = tuple(replica for replica in engine.replicas if replica.url)
            new = Replica(spec.files, trouble=trouble, placed=trouble.reason != "Unschedulable")
            return EngineState(spec, (*serving, new))
        url = f"http://{spec.files.fingerprint}"
        return EngineState(spec, (Replica(spec.files, url),), settled=True)

    def settle(self, until=lambda: False):
        """Run, skipping the clock forward, until there is nothing left to do or to wait for."""
        for _ in range(2000):
            plan = self.reconcile()
            if until():
                return
            before = dict(self.jobs), self.engines
            self.run_jobs()
            self.roll_engine()
            if plan.actions or before != (self.jobs, self.engines):
                continue
            if plan.wake_at is None:
                return
            assert plan.wake_at > self.now
            self.now = plan.wake_at
        raise AssertionError(f"It does not settle: {self.done[-5:]}")
