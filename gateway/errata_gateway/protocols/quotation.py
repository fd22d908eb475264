"""The block quote by which a reply names the question that it answers.

With `routing.whenUnsure: quote`, a likely match gets its repair's answer under the repair's own
question, so that the reply is true even if the match is not.
"""

from errata.repair.scopes import Decision
from errata_gateway.protocols.events import Output
from errata_gateway.route_reasons import RouteReason


def quotation(decision: Decision) -> str:
    """What stands before the adapter's answer, which is nothing unless the reason is `quoted`."""
    if decision.reason != RouteReason.QUOTED or decision.route is None:
        return ""
    lines = decision.route.repair.question.strip().splitlines()
    return "".join(f"> {line}\n" for line in lines) + "\n"


def without_quotation(text: str, quoted_reply: str) -> str:
    """A reviewer's edit of a quoted reply, less the quotation if the edit still begins with it."""
    return text.removeprefix(quoted_reply.partition("\n\n")[0] + "\n")


def with_quotation(output: Output, text: str, unquoted: set[int]) -> Output:
    """Puts the quotation before each choice whose answer begins in this output.

    `unquoted` holds the choices that still lack it, and is kept up to date for the next output.
    """
    choices = list(output.document["choices"])
    for position, (choice, delta) in enumerate(zip(choices, output.deltas, strict=True)):
        if delta.index in unquoted and (delta.text or delta.finish_reason):
            unquoted.remove(delta.index)
            part = "message" if "message" in choice else "delta"
            said = (choice.get(part) or {}) | {"content": text + delta.text}
            choices[position] = choice | {part: said}
    return output.with_fields(choices=choices)
