"""Values that SQLite takes and PostgreSQL does not, in every field of every operation."""

from urllib.parse import quote

from tests.gateway import fuzzing
from tests.gateway.fuzzing import changed, generate, ground, send
from tests.gateway.web.test_openapi import (
    busy,
    test_schemathesis_finds_the_gateway_as_described,
    usual,
)

__all__ = ["busy", "test_schemathesis_finds_the_gateway_as_described"]

TEXTS = ["a\x00", "\ud800", "a\n", "a" * 5000]
NUMBERS = [2**31, 2**63 - 1, 2**64, -(2**63), 1e308, 5e-324]


def awkward(schema):
    kinds = {each.get("type") for each in schema.get("anyOf", [schema])}
    if schema.get("format") == "date-time":
        return ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"]
    return TEXTS * ("string" in kinds) + NUMBERS * bool(kinds & {"integer", "number"})


def fields(operation):
    raw, held = operation.definition.raw, operation.schema.raw_schema["components"]["schemas"]
    for each in raw.get("parameters", ()):
        yield (
            {"path": "path_parameters", "query": "query"}[each["in"]],
            each["name"],
            each["schema"],
        )
    for content in raw.get("requestBody", {}).get("content", {}).values():
        body = content["schema"]
        if "$ref" in body:
            body = held[body["$ref"].rpartition("/")[2]]
        for field in body["properties"].items():
            yield "body", *field


async def test_no_field_can_make_a_query_fail(busy):
    for operation in await fuzzing.operations(busy):
        valid = generate(operation, "positive", 1)
        for place, name, schema in fields(operation):
            for value in awkward(schema):
                case = await ground(usual(operation, valid), busy, busy.admin)
                if place != "body":
                    value = str(value).encode(errors="surrogatepass")
                    value = quote(value) if place == "path_parameters" else value
                held = getattr(case, place)
                held = held if isinstance(held, dict) else {}
                await send(changed(case, **{place: held | {name: value}}), busy.admin.api_key)
