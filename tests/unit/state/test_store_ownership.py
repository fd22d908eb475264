"""The reconciler removes only the files that it can show to be its own, and reports the others."""

import shutil

import pytest

from errata.control.ownership import TAKE_OVER, Installation
from errata.steps import StepError
from tests.support.backups import stored
from tests.support.lifecycle.installed import HERE, installed

OTHER = Installation("other", "namespace other")
REINSTALLED = Installation("again", HERE.place)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
async def first(tmp_path, store):
    with installed(tmp_path / "first.db", store) as site:
        await site.add_model()
        await site.repair("a", "one")
        await site.repair("b", "two")
        assert site.answers() == {"a": "one", "b": "two"}
        yield site


def adapters(store):
    return {path.name for path in store.glob("v1/chat/adapters/*")}


def unmark(store):
    (store / "v1/chat/owner.json").unlink()


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("installation", [HERE, REINSTALLED, OTHER], ids=lambda i: i.id)
async def test_files_without_resources_are_kept_and_reported(
    first, store, tmp_path, installation, marked, caplog
):
    if not marked:
        unmark(store)
    before = {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    with installed(tmp_path / "empty.db", store, installation) as site:
        await site.settle()
        await site.repair("stray", "one")
        assert site.cache.requests["stray"].status.reason == "ModelNotFound"
        assert "2 in adapters/, 1 in bases/" in site.home.unexplained["chat"]
        assert caplog.text.count("No resource explains") == 1
        assert {path: path.read_bytes() for path in store.rglob("*") if path.is_file()} == before

        shutil.rmtree(store / "v1/chat")
        await site.settle()
        assert not site.home.unexplained


@pytest.mark.parametrize("marked", [True, False])
async def test_a_model_that_is_applied_anew_never_removes_the_earlier_adapters(
    first, store, tmp_path, marked
):
    if not marked:
        unmark(store)
    earlier = adapters(store)
    with installed(tmp_path / "empty.db", store) as site:
        await site.add_model()
        await site.repair("c", "three")
        site.restart()
        await site.settle()
        assert site.answers() == {"c": "three"}
        assert "prepare" not in site.steps
        assert adapters(store) > earlier
        assert "2 in adapters/, such" in site.home.unexplained["chat"]

        await site.database.delete_model(site.cache.models["chat"])
        await site.settle()
        site.restart()
        await site.settle()
        assert adapters(store) == earlier
        assert not list(store.glob("v1/chat/bases/*"))
        assert "chat" in site.home.unexplained


@pytest.mark.parametrize("installation", [REINSTALLED, OTHER], ids=lambda i: i.id)
async def test_a_model_waits_for_a_store_that_is_another_s(first, store, tmp_path, installation):
    before = stored(store)
    with installed(tmp_path / "other.db", store, installation) as site:
        await site.add_model()
        await site.repair("c", "three")
        status = site.cache.models["chat"].status
        assert status.reason == "StoreNotOwned"
        assert f"{TAKE_OVER}=here" in status.message
        assert (site.steps, stored(store)) == ([], before)

        await site.add_model(**{TAKE_OVER: "here"})
        assert site.answers() == {"c": "three"}
        assert stored(store).items() > before.items()

        # Should the first one be alive after all, it stops, and goes on serving what it has.
        with pytest.raises(StepError, match="another installation"):
            await first.settle()
        assert first.answers() == {"a": "one", "b": "two"}


async def test_an_older_copy_of_the_resources_does_not_cost_the_newer_adapters(
    first, store, tmp_path
):
    with installed(tmp_path / "copy.db", store) as copy:
        copy.database.restore(first.everything())
        earlier = adapters(store)
        await first.repair("c", "three")
        newer = adapters(store) - earlier
        await copy.settle()
        assert newer
        assert newer <= adapters(store)
        assert copy.answers() == {"a": "one", "b": "two"}


@pytest.mark.parametrize("change", ["first release", "garbled marker", "new Lease"])
async def test_a_store_that_its_resources_explain_is_adopted(first, store, tmp_path, change):
    if change == "first release":
        unmark(store)
    if change == "garbled marker":
        (store / "v1/chat/owner.json").write_text("{")
    before = stored(store)
    with installed(tmp_path / "first.db", store, REINSTALLED) as site:
        await site.settle()
        assert (site.steps, stored(store), site.home.unexplained) == ([], before, {})
        site.database.delete(site.cache.requests["b"])
        await site.settle()
        assert site.answers() == {"a": "one"}
        assert not any(b"two" in content for content in stored(store).values())


@pytest.mark.parametrize("watching", [True, False])
async def test_a_model_that_was_deleted_is_cleaned_up(first, store, watching):
    first.database.delete(first.cache.models["chat"], *first.cache.requests.values())
    if not watching:
        first.restart()
    await first.settle()
    assert (first.everything(), first.engines, first.home.unexplained) == ([], {}, {})
    assert not (store / "v1/chat").exists()


async def test_a_clean_up_is_finished_after_a_restart(first, store):
    await first.database.delete_model(first.cache.models["chat"])
    await first.reconciler._custody("chat").screen(await first.reconciler.observe("chat"))
    first.restart()
    await first.settle()
    assert not (store / "v1/chat").exists()


async def test_resources_that_vanish_with_their_definitions_leave_their_files(first, store):
    before, first.home.vanishing = stored(store), True
    for resource in first.everything():
        first.database.delete(resource)
        with pytest.raises(StepError, match="CRDs"):
            await first.settle()
    first.home.vanishing = False
    await first.settle()
    assert stored(store) == before
    assert "chat" in first.home.unexplained


async def test_what_people_put_among_the_files_outlives_the_model(first, store):
    names = ("notes.txt", "adapters/mine/a.gguf", "bases/mine.gguf", "steps/mine/plan.txt")
    files = [store / "v1/chat" / name for name in names]
    for path in files:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    first.reconciler._watch("chat").look()
    await first.settle()
    assert "1 in adapters/, 1 in bases/, 1 in steps/" in first.home.unexplained["chat"]

    await first.database.delete_model(first.cache.models["chat"])
    await first.settle()
    left = {path for path in store.rglob("*") if path.is_file() and path.name != "owner.json"}
    assert left == set(files)
