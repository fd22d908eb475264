"""A world that checks the invariants after every action, and can have a second operator."""

from dataclasses import dataclass

from errata import steps
from errata.control.incremental import Planner
from errata.lifecycle import state
from errata.lifecycle.state import Job, StepFiles
from errata.resources import Adapter, RequestVersion
from tests.support.lifecycle import invariants
from tests.support.lifecycle.world import World, sha, succeed


@dataclass
class Pass:
    """What is left of the plan of an operator that has stalled."""

    actions: list
    since: int
    """How many actions had been done when it observed."""
    seen: dict
    """By kind and name, each resource and a copy of it as it then was."""


class Watched(World):
    def __init__(self, most_candidates=2):
        super().__init__()
        self.most_candidates = most_candidates
        self.perform = self._honestly
        self.specs, self.passed, self.promoted = {}, set(), set()
        self.rolled_back, self.undone = set(), set()
        self.harmed = set()
        """The adapters that a fault took from under their routes."""
        self.steps_failed = self.overlapped = False

    def apply(self, name, question, answer=None, **more):
        super().apply(name, question, answer, **more)
        held = self.requests[name]
        version = RequestVersion(uid=held.metadata.uid, generation=held.metadata.generation)
        self.specs[version] = held.spec

    def withdraw(self, name):
        super().withdraw(name)
        revision = self.revisions[name]
        self.rolled_back |= {(repair.request, name) for repair in revision.introduced}
        if revision.validated:
            self.undone |= {repair.request for repair in revision.introduced}

    def _honestly(self, step):
        output, task = succeed(step), step.task
        if isinstance(output, steps.Trained):
            # As in real training, the same lessons give the same bytes.
            digest = sha(repr((task.fingerprint, task.lessons)))
            output.adapter = Adapter(digest=digest, peft_digest=digest)
        if isinstance(output, steps.Validated) and output.verdict.accepted:
            repairs = (*task.earlier, *(trial.repair for trial in task.trials))
            self.passed |= {(task.adapter.digest, repair.request) for repair in repairs}
        return output

    def served(self):
        """The accepted requests. An entry whose edit failed is not: nothing asks for it now."""
        return {each.metadata.uid for each in self.requests.values() if each.phase == "Accepted"}

    def check(self):
        routes = self.routes()
        for check in invariants.ALWAYS:
            check(self, routes)
        return routes

    def _apply(self, action, checks=invariants.OF_A_FRESH_ACTION):
        before = self.routes()
        super()._apply(action)
        after = self.check()
        for check in (*invariants.OF_ANY_ACTION, *checks):
            check(self, action, before, after)

    def converge(self):
        self.trouble = None
        self.settle()
        if self.model and self.model.status.reason == "RepairsWouldBeLost":
            spec = self.model.spec
            self.apply_model(spec.source.uri, training=spec.training, baseChange="replace")
            self.settle()
        for check in invariants.AT_REST:
            check(self)

    # Faults.

    def interrupt(self, after, *, halfway=False):
        """A pass ends after so many actions, counted round its plan however long that is, or
        between the two writes of the next."""
        actions = self.plan().actions
        after %= len(actions) + 1
        self.carry_out(actions[:after])
        for action in actions[after:][:halfway]:
            if isinstance(action, state.StartStep):
                self._write_input(action.step)

    def crash(self, after, *, halfway=False):
        self.interrupt(after, halfway=halfway)
        self.planner = Planner()

    def harm(self, how, name):
        self.harmed |= self.adapters if how == "wipe" else {name}
        {"corrupt": self.corrupt, "lose": self.lose, "wipe": lambda _: self.wipe_store()}[how](name)

    def end_steps(self, fault):
        """Every running step is `killed`, or ends with a result that must not be believed."""

        def perform(step):
            if fault == "no result":
                return Job(ended=True)
            if fault == "killed":
                return Job(ended=True, trouble=steps.Failure(reason="PodLost", message="Gone."))
            if fault == "another kind" and step.task.kind != "ground":
                return steps.Grounded(groundings=[])
            if fault == "another digest" and step.task.kind == "validate":
                verdict = {"digest": sha("another"), "accepted": True}
                return steps.Validated(verdict=verdict)
            return self._honestly(step)

        self.steps_failed |= any(not job.ended for job in self.jobs.values())
        self.perform = perform
        self.run_jobs()
        self.perform = self._honestly

    # A second operator.

    def stall(self):
        """It observes and plans now, and acts later."""
        own, self.planner = self.planner, Planner()
        plan, self.planner = self.plan(), own
        seen = {key: (each, each.model_copy(deep=True)) for key, each in self._held().items()}
        return Pass(list(plan.actions), len(self.done), seen)

    def resume(self, stalled, count=None):
        """It goes on for so many actions. As on a real platform, the first conflict ends it."""
        for action in stalled.actions[:count]:
            stalled.actions.pop(0)
            self.overlapped = True
            if not self._apply_late(action, stalled):
                stalled.actions.clear()
                return

    def _held(self):
        held = filter(None, (self.model, *self.requests.values(), *self.revisions.values()))
        return {(each.kind, each.name): each for each in held}

    def _changed(self, resource, stalled):
        """Whether it would have another resourceVersion by now."""
        key = resource.kind, resource.name
        (same, was), held = stalled.seen[key], self._held().get(key)
        writes = (
            a.resource for a in self.done[stalled.since :] if isinstance(a, state.WriteStatus)
        )
        return held is not same or held != was or key in {(r.kind, r.name) for r in writes}

    def _write_input(self, step):
        result = self.steps.get(step.name, StepFiles(None)).result
        self.steps[step.name] = StepFiles(step, result)

    def _apply_late(self, action, stalled):
        """Returns whether the pass goes on. The store has no conditional writes."""
        match action:
            case state.WriteRecord() | state.StartStep() | state.FailStep() if self.trouble:
                return False
            case state.WriteStatus(resource) if self._changed(resource, stalled):
                return False
            case state.CreateRevision(revision) if revision.name in self.revisions:
                return False
            case state.StartStep(_, step) if step.name in self.jobs or step.name in self.steps:
                self._write_input(step)
                if step.name in self.jobs:
                    return False
                self.jobs[step.name] = Job()
                return True
            case state.DeleteRevision(revision) if revision.name not in self.revisions:
                return True
            case state.FailStep(name) if name not in self.steps:
                return True
            case state.RemoveFiles(area, name) if name not in getattr(self, area):
                self.damaged.pop((area, name), None)
                return True
            case state.RemoveFiles("adapters", name):
                self.harmed.add(name)
            case state.ForgetModel():
                self.harmed |= self.adapters
        self.steps_failed |= isinstance(action, state.FailStep)
        self.done.append(action)
        self._apply(action, checks=())
        return True
