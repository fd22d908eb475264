"""Schemathesis's requests, given names and ids that exist so that they get past the 404s."""

import asyncio
import itertools
import os
from copy import deepcopy

import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import checks

from errata.resources.tuning import Round
from tests.gateway.gateway import post
from tests.gateway.reviewing import lease
from tests.support.decisions import START

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5"))
TUNED = "a" * 64
_NUMBERS = itertools.count()

checks.load_all_checks()
CONFORMS = checks.CHECKS.get_by_names(
    [
        *("not_a_server_error", "status_code_conformance", "content_type_conformance"),
        *("response_headers_conformance", "response_schema_conformance"),
    ]
)
REFUSES = checks.CHECKS.get_by_names(["negative_data_rejection"])


async def operations(gateway):
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    url = f"{gateway.url}/openapi.json"
    schema = await asyncio.to_thread(schemathesis.openapi.from_url, url, config=config)
    return [each.ok() for each in schema.get_all_operations()]


def generate(operation, mode, count=EXAMPLES):
    """Ahead of sending, since each request needs state that only the event loop can make."""
    cases = []

    @settings(max_examples=count, phases=[Phase.generate])
    @given(operation.as_strategy(generation_mode=schemathesis.GenerationMode(mode)))
    def collect(case):
        cases.append(case)

    collect()
    return cases


async def send(case, key, wanted=CONFORMS):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return await asyncio.to_thread(case.call_and_validate, headers=headers, checks=wanted)


def changed(case, **parts):
    held = {name: deepcopy(getattr(case, name)) for name in ("path_parameters", "query")}
    if isinstance(case.body, dict):
        held["body"] = deepcopy(case.body)
    return case.operation.Case(**held | parts)


async def ground(case, gateway, client, *, valid=True):
    """Make what the request is about, and name it wherever the request has text for a name."""
    real = {"model": "chat", "name": "chat"} | await _subject(case.operation.path, gateway, client)
    if case.operation.label == "DELETE /v1/models/{name}":
        spare = gateway.cache.models["chat"].model_copy(deep=True)
        spare.metadata.name = real["name"] = "spare"
        gateway.services.writer.apply(spare)
    _name(case.path_parameters, real)
    # A real name could replace the very fault. But chat looks for its model first, by any text.
    for values in (case.query, case.body) if valid or case.path.endswith("completions") else ():
        _name(values, real)
    return case


def _name(values, real):
    for name, value in values.items() if isinstance(values, dict) else ():
        if name in real and isinstance(value, str):
            values[name] = real[name]
        elif name == "rows" and isinstance(value, list):
            for row in value:
                _name(isinstance(row, dict) and row.get("spec"), real)


async def _subject(path, gateway, client):
    if path.endswith(("{ticket}", "{completion}", "{response}", "feedback", "erasures")):
        held = {"Prefer": "respond-async"}
        reply, _ = await gateway.ask("Hold this.", client, extra_headers=held)
        if not path.endswith("{ticket}"):
            await gateway.decide("approve")
        return dict.fromkeys(("ticket", "completion", "completion_id", "response"), reply.id)
    if "{task}" in path:
        await gateway.ask("Hold this.", extra_headers={"Prefer": "respond-async"})
        leased = await lease(client)
        return {"task": leased["id"], "token": leased["token"]}
    if path.startswith("/v1/repairs/{name}"):
        spec = {"model": "chat", "question": f"Who is {next(_NUMBERS)}?", "answer": "Her"}
        spec["approved"] = False
        return {"name": (await post(gateway.admin, "/repairs", spec))["metadata"]["name"]}
    if "{seed}" in path:
        seed = {"messages": [{"role": "user", "content": "Who?"}], "draft": "Him"}
        return {"seed": (await post(gateway.admin, "/review/seeds", seed))["id"]}
    if "/tuning/" in path:
        _offer_a_tuned_base(gateway, "one" if path.endswith("approve") else None)
        return {"fingerprint": TUNED}
    return {"name": "chat-r1"} if path.startswith("/v1/revisions") else {}


def _offer_a_tuned_base(gateway, run):
    model = gateway.cache.models["chat"].model_copy(deep=True)
    model.spec.tuning.run, model.status.base.tuned_from = run, ["b" * 64]
    about = {"phase": "AwaitingApproval", "reason": "So", "message": "So.", "since": START}
    model.status.tuning = Round(run="one", fingerprint=TUNED, **about)
    gateway.cache.put(model)
