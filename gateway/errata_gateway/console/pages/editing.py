"""Making a repair, and changing one."""

from fastapi import APIRouter, Response

from errata_gateway.console import repair_form
from errata_gateway.console.pages.repairs import page_of
from errata_gateway.console.repair_form import FormValues
from errata_gateway.console.visit import Reviewer, Visit
from errata_gateway.web.errors import HttpError

router = APIRouter()


def new_form(visit: Visit, draft: FormValues) -> Response:
    return visit.page("repairs/form.html", draft=draft, repair=None, section="repairs")


@router.get("/new-repair")
async def show_new(visit: Reviewer) -> Response:
    return new_form(visit, FormValues(model=visit.query.get("model", "")))


@router.post("/new-repair")
async def create(visit: Reviewer) -> Response:
    spec = repair_form.new_spec(visit.form)
    completion = visit.form.get("completion") or None
    repair, created = await visit.services.repairs.submit(visit.caller, spec, completion=completion)
    return visit.go(page_of(repair), done="created" if created else "exists")


@router.get("/repairs/{name}/edit")
async def show_edit(visit: Reviewer, name: str) -> Response:
    repair = visit.services.repairs.named(name)
    await visit.log("read repair", name)
    return visit.page("repairs/form.html", draft=repair_form.values_of(repair), repair=repair)


@router.post("/repairs/{name}/edit")
async def edit(visit: Reviewer, name: str) -> Response:
    repair = visit.services.repairs.named(name)
    metadata = repair.metadata
    # The generation is compared, because the resource's version also changes during training.
    if visit.form.get("edition") != f"{metadata.uid}/{metadata.generation}":
        message = "Someone has changed this repair since you opened it. Reload to see that: "
        raise HttpError(409, "repair_changed", message + "what you typed will still be here.")
    if not (changes := repair_form.changes(visit.form, repair)):
        return visit.go(page_of(repair), done="unchanged")
    await visit.services.repairs.edit(visit.caller, name, changes, metadata.resource_version)
    return visit.go(page_of(repair), done="saved")
