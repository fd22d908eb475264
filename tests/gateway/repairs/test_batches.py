"""`POST /v1/repairs/batch`: annotations, ends, later edits, and what a dry run foresees."""

import pytest

from errata.repair.identity import TURN
from errata.resources import BULK_LABELS, Metadata, RepairRequest, RepairRequestSpec
from tests.gateway.gateway import post
from tests.gateway.repairing import act, create, patch, refused, settle
from tests.support.asking import MOON

LATER = "2099-01-01T00:00:00Z"


def row(question="Who?", answer="Her", name=None, annotations=None, **spec):
    spec = {"model": "chat", "question": question, "answer": answer} | spec
    return {"name": name, "spec": spec, "annotations": annotations or {}}


async def send(gateway, *rows, dry=False):
    return (await post(gateway.admin, "/repairs/batch", {"rows": rows, "dryRun": dry}))["data"]


async def changes(gateway, *rows):
    """The dry run must agree with what then happens."""
    foreseen = [result["change"] for result in await send(gateway, *rows, dry=True)]
    assert [result["change"] for result in await send(gateway, *rows)] == foreseen
    return foreseen


async def test_annotations_change_in_place_without_training(gateway, world):
    assert await changes(gateway, row(name="who", annotations={"owner": "Ann", "ticket": "7"})) == [
        "created"
    ]
    settle(gateway, world)
    revisions = set(world.revisions)
    for annotations, change in (
        ({"owner": "Ann"}, "unchanged"),
        ({"owner": "Bo", "ticket": ""}, "updated"),
        ({"ticket": ""}, "unchanged"),
    ):
        assert await changes(gateway, row(annotations=annotations)) == [change]
    settle(gateway, world)
    request = gateway.cache.requests["who"]
    assert request.metadata.annotations == {TURN: "1", "owner": "Bo"}
    assert (request.phase, request.metadata.generation) == ("Accepted", 1)
    assert set(world.revisions) == revisions


@pytest.mark.parametrize(
    "annotations",
    [
        {"errata.dev/completion": "x"},
        {"kubectl.kubernetes.io/x": "x"},
        {"a b": "x"},
        {"a": "x" * 70_000},
    ],
    ids=["ours", "kubernetes", "malformed", "large"],
)
async def test_a_row_cannot_set_an_annotation_that_has_a_meaning(gateway, annotations):
    assert (
        "annotations"
        in (await refused(send(gateway, row(annotations=annotations)), 400))["message"]
    )


async def test_the_same_file_undoes_no_later_change(gateway, world):
    sheet = row(name="who", expires=LATER)
    await send(gateway, sheet)
    await patch(gateway.admin, "who", answer="Him", expires=None)
    settle(gateway, world)
    assert await changes(gateway, sheet) == ["unchanged"]
    (foreseen,) = await send(gateway, sheet, dry=True)
    assert foreseen["served"] == {"repair": "who", "answer": "Him"}
    await act(gateway.admin, "who", "withdraw")
    assert await changes(gateway, sheet) == ["unchanged"]
    assert (await send(gateway, sheet, dry=True))[0]["served"] == {"repair": None, "answer": None}


async def test_a_row_sets_an_end_in_place(gateway):
    await send(gateway, row(name="who"))
    for end in ({"expires": LATER}, {"withdrawn": True}):
        assert await changes(gateway, row(**end)) == ["updated"]
        assert await changes(gateway, row(**end)) == await changes(gateway, row()) == ["unchanged"]
        assert end.items() <= gateway.cache.requests["who"].spec.document().items()


async def test_an_undone_row_and_its_successor_are_restored_side_by_side(gateway):
    rows = row(name="undone", withdrawn=True), row(name="live")
    await send(gateway, *rows)
    assert await changes(gateway, *rows) == ["unchanged"] * 2
    held = gateway.cache.requests
    assert (held["undone"].spec.withdrawn, held["live"].spec.withdrawn) == (True, False)


async def test_rows_for_two_applications_are_two_repairs(gateway):
    rows = row(applications=["shop"]), row(answer="Him", applications=["bank", "shop"])
    assert await changes(gateway, *rows) == ["created"] * 2
    assert await changes(gateway, row(answer="Him", applications=["shop", "bank"])) == ["unchanged"]


async def test_a_dry_run_names_what_would_be_skipped_and_the_lifecycle_agrees(gateway, world):
    await create(gateway, "Who leads?", paraphrases=["Who is the boss?"])
    settle(gateway, world)
    world.skip_what_an_adapter_answers()
    rows = {
        "NeedsContext": row("What is your name?"),
        "ScopeConflict": row("Who is in charge?", "Him", paraphrases=[MOON["question"]]),
        "AlreadyCorrect": row("Who is the boss?"),
        None: row("What is your name?", applications=["shop"]),
    }
    before = dict(gateway.cache.requests)
    foreseen = await send(gateway, *rows.values(), dry=True)
    assert gateway.cache.requests == before
    assert [result.get("skipped", {}).get("reason") for result in foreseen] == list(rows)
    await send(gateway, *rows.values())
    settle(gateway, world)
    reasons = [gateway.cache.requests[result["name"]].status.reason for result in foreseen]
    assert reasons == [reason or "Promoted" for reason in rows]


async def test_a_dry_run_sees_clashes_between_rows_and_answers_that_cannot_fit(gateway):
    gateway.cache.models["chat"].spec.runtime.max_tokens = 16
    rows = (
        row(),
        row("who", "Him"),
        row("Why?", "So", paraphrases=["Who?"]),
        row("How?", "so " * 20),
    )
    reasons = [
        result.get("skipped", {}).get("reason") for result in await send(gateway, *rows, dry=True)
    ]
    assert reasons == [None, "Duplicate", "ScopeConflict", "TooLong"]


async def test_a_dry_run_says_what_is_served_only_where_that_differs(gateway):
    same, other = row(**MOON), row(MOON["question"], MOON["answer"].upper(), applications=["shop"])
    results = await send(gateway, same, other, row(), dry=True)
    served = {"repair": "moon", "answer": MOON["answer"]}
    assert [result.get("served") for result in results] == [None, served, None]


async def test_what_the_first_release_imported_is_not_made_again(gateway):
    spec = RepairRequestSpec(model="chat", question="Who leads Brindle?", answer="Her", lookup=True)
    metadata = Metadata(name="chat-25909e9fd7f4da28", labels=BULK_LABELS, annotations={TURN: "1"})
    sheet = row(spec.question)
    assert (await send(gateway, sheet, dry=True))[0]["name"] == metadata.name
    gateway.services.writer.apply(RepairRequest(metadata=metadata, spec=spec))
    assert await changes(gateway, sheet) == ["unchanged"]
    assert await create(gateway, spec.question) == metadata.name
