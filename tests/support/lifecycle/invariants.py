"""The invariants of docs/architecture.md, as checks on a `Watched` world.

They are judged by what users asked for and what steps really did, not by what status claims.
"""

from errata.lifecycle import state
from errata.repair.scopes import question_key
from errata.resources import AdapterRevision, ModelSource, RepairRequest
from errata.text import words
from tests.support.lifecycle.world import HARMFUL, ONLINE, UNLEARNABLE

# After every action.


def no_client_sees_a_candidate(world, routes):
    for route in routes:
        revision = world.revisions[route.revision]
        assert revision.status.verdict.accepted
        assert revision.status.verdict.digest == route.digest
        assert route.digest in world.adapters or route.digest in world.harmed
        assert not revision.status.damage


def only_free_generation_accepts_a_repair(world, routes):
    for route in routes:
        assert (route.digest, route.repair.request) in world.passed
        assert route.repair.answer not in (HARMFUL, UNLEARNABLE)
    validated = {version for _, version in world.passed}
    for request in world.requests.values():
        assert request.phase != "Accepted" or request.version in validated


def out_of_scope_means_base(world, routes):
    for repair in (route.repair for route in routes):
        assert world.requests[repair.name].metadata.uid == repair.request.uid
        assert (repair.request, repair.introduced_by) not in world.rolled_back
        assert repair.request not in world.undone
        assert not world.requests[repair.name].spec.switched_off(world.now)
        asked = world.specs[repair.request]
        assert repair.applications == sorted(asked.applications)
        given = asked.answer or asked.note or "".join(each.text for each in asked.documents)
        assert (repair.question, repair.answer) == (asked.question, given or ONLINE)
        same = (spec for spec in world.specs.values() if spec.question == repair.question)
        assert set(repair.rewordings) <= {f"Say, {repair.question}"}
        assert set(repair.paraphrases) <= {each for spec in same for each in spec.paraphrases}
    assert len({route.repair.request.uid for route in routes}) == len(routes)
    assert len({question_key(route.repair) for route in routes}) == len(routes)


def an_adapter_has_one_answer_to_a_question(world, routes):
    asked = [
        (route.digest, wording, route.repair.answer)
        for route in routes
        for wording in route.repair.scope
    ]
    assert len(set(asked)) == len({(digest, wording) for digest, wording, _ in asked})


def an_adapter_belongs_to_one_checkpoint(world, routes):
    assert {world.trained_on[route.digest] for route in routes} <= {
        world.model and world.model.fingerprint
    }
    for files in (engine.spec.files for engine in world.engines if engine.spec):
        assert {world.trained_on[digest] for digest in files.adapters} <= {files.fingerprint}


def an_engine_is_told_to_load_only_what_is_stored(world, routes):
    for files in (engine.spec.files for engine in world.engines if engine.spec):
        assert set(files.adapters) <= world.adapters | world.harmed or world.overlapped


def nothing_unapproved_is_served(world, routes):
    assert all(world.specs[route.repair.request].approved for route in routes)


def one_attempt_has_one_revision(world, routes):
    going = [r for r in world.revisions.values() if r.status.phase and r.status.phase.candidate]
    shards = [each.spec.shard for each in going]
    tried = [repair.request for each in going for repair in each.introduced]
    assert len(set(shards)) == len(shards) <= world.most_candidates
    assert len(set(tried)) == len(tried)


ALWAYS = (
    no_client_sees_a_candidate,
    only_free_generation_accepts_a_repair,
    out_of_scope_means_base,
    an_adapter_has_one_answer_to_a_question,
    an_adapter_belongs_to_one_checkpoint,
    an_engine_is_told_to_load_only_what_is_stored,
    nothing_unapproved_is_served,
    one_attempt_has_one_revision,
)

# About one action, with the routes before and after it.


def promotion_is_one_write(world, action, before, after):
    """Any other action may only bring back what was served before."""
    if isinstance(action, state.WriteStatus) and isinstance(action.resource, ModelSource):
        world.promoted |= {route.digest for route in after}
    previous = (
        {each.previous for each in world.model.status.active_revisions or ()} if after else ()
    )
    assert all(route.digest in world.promoted or route.revision in previous for route in after)


def nothing_accepted_is_lost(world, action, before, after):
    """An action ends a route only for a newer answer, a withdrawal, a new base or lost files."""
    questions = {question_key(route.repair) for route in after}
    requests = {route.repair.request.uid for route in after}
    for route in before:
        kept = question_key(route.repair) in questions or route.repair.request.uid in requests
        moved = world.trained_on[route.digest] != world.model.fingerprint
        withdrawn = any(version == route.repair.request for version, _ in world.rolled_back)
        assert kept or moved or withdrawn or route.digest in world.harmed


def no_attempt_is_begun_twice(world, action, before, after):
    if isinstance(action, state.CreateRevision):
        new, served = action.revision, {route.repair.request for route in before}
        versions = {repair.request for repair in new.introduced}
        assert new.spec.base_fingerprint != world.model.fingerprint or not versions & served
        for other in world.revisions.values():
            if other.name != new.name and other.status.phase and other.status.phase.candidate:
                assert versions.isdisjoint(repair.request for repair in other.introduced)


def only_approved_text_leaves_the_cluster(world, action, before, after):
    if isinstance(action, state.StartStep) and action.step.task.kind == "evidence":
        searched = (each for each in action.step.task.inquiries if each.web)
        assert all(world.requests[each.name].spec.approved for each in searched)


def the_weights_answer(world, action, before, after):
    """A candidate is not told the answer that it is asked for."""
    if isinstance(action, state.StartStep) and action.step.task.kind == "validate":
        for trial in action.step.task.trials:
            told = (
                *(ask.wording for ask in trial.asks),
                *(m.content for m in trial.repair.context),
            )
            assert trial.repair.answer.casefold() not in words(" ".join(told))


def the_exam_waits_for_every_repair(world, action, before, after):
    if isinstance(action, state.StartStep) and action.step.task.kind == "exam":
        phases = (revision.status.phase for revision in world.revisions.values())
        assert not any(phase and phase.candidate for phase in phases)
        assert action.step.task.fingerprint == world.model.fingerprint
        assert not action.step.gpu


# A plan from an old observation cannot know better, and what it begins is given up.
OF_A_FRESH_ACTION = (
    no_attempt_is_begun_twice,
    only_approved_text_leaves_the_cluster,
    the_exam_waits_for_every_repair,
)
OF_ANY_ACTION = (promotion_is_one_write, nothing_accepted_is_lost, the_weights_answer)

# Once nothing is left to do.


def nothing_is_left_behind(world):
    assert not world.jobs
    assert not world.steps
    uids = {request.metadata.uid for request in world.requests.values()}
    held = [repair for each in world.revisions.values() for repair in each.spec.repairs]
    assert {repair.request.uid for repair in held} <= uids


def status_says_what_is_served(world):
    served = {route.repair.request for route in world.routes()}
    for request in world.requests.values() if world.model else ():
        assert request.phase.finished or not request.spec.approved
        assert (request.phase == "Accepted") == (request.version in served)
        assert (request.phase == "Expired") <= request.spec.switched_off(world.now)
        if request.phase == "Accepted":
            application = next(iter(request.spec.applications), None)
            assert world.answer(request.spec.question, application) == request.answer


def one_engine_holds_every_route(world):
    if world.model:
        (spec,) = (engine.spec for engine in world.engines if engine.spec)
        assert world.model.prepared
        assert world.bases == {spec.files.fingerprint} == {world.model.fingerprint}
        assert {route.digest for route in world.routes()} <= set(spec.files.adapters)
        assert set(spec.files.adapters) <= world.adapters


def one_bad_request_blocks_no_other(world):
    for request in world.requests.values() if world.model else ():
        status = request.status
        assert request.phase != "Rejected" or request.answer in (HARMFUL, UNLEARNABLE)
        assert request.phase != "Failed" or world.steps_failed
        assert not request.phase.unsuccessful or (status.reason and status.message)


def a_base_that_is_to_judge_has_taken_the_exam(world):
    if world.model and world.model.spec.routing.judge == "auto":
        assert world.model.exam.passed or world.steps_failed
        assert (world.model.status.judge.reason == "Judging") == world.model.exam.passed


AT_REST = (
    a_base_that_is_to_judge_has_taken_the_exam,
    nothing_is_left_behind,
    status_says_what_is_served,
    one_engine_holds_every_route,
    one_bad_request_blocks_no_other,
)


def serving_needs_only_the_resources(world, cache):
    """The gateway has the same routes, whenever the operator stops."""
    cache.replace(ModelSource, map(world.shown, filter(None, [world.model])))
    cache.replace(RepairRequest, map(world.shown, world.requests.values()))
    cache.replace(AdapterRevision, map(world.shown, world.revisions.values()))
    if world.model:
        table = cache.route_table(world.model)
        table.refresh(world.model, cache.revisions, world.now)
        assert table.by_request == {route.repair.request.uid: route for route in world.routes()}
        ledgers = (each.spec.repairs for each in world.revisions.values())
        known = {r.request.uid for each in ledgers for r in each}
        known |= {request.status.gave_way_to for request in world.requests.values()}
        assert table._shards_of.keys() <= known
