"""What an import last said of a request, so that the same file never undoes a later change."""

from errata.repair import flags, identity
from errata.resources import GROUP, RepairRequest, RepairRequestSpec, digest_of

_CLAIM = f"{GROUP}/imported-answer"
_END = f"{GROUP}/imported-end"


def remember_row(held: RepairRequest, changed: RepairRequest) -> None:
    """Before the first edit of an imported request, notes what its row said."""
    if identity.turn_of(held) and not flags.annotation(held, _CLAIM):
        scope = ("answer", "note", "documents", "paraphrases", "exclusions")
        if any(getattr(held.spec, name) != getattr(changed.spec, name) for name in scope):
            flags.annotate(changed, _CLAIM, _digest(held.spec))


def came_from(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """Whether this row made the request, which has been edited since."""
    return flags.annotation(request, _CLAIM) == _digest(spec)


def _digest(spec: RepairRequestSpec) -> str:
    return digest_of(identity.claim(spec), spec.paraphrases, spec.exclusions)


def apply_end(request: RepairRequest, spec: RepairRequestSpec) -> None:
    """Gives the request a row's withdrawal and expiry, unless the last import said the same."""
    said = digest_of(spec.withdrawn, spec.expires and spec.expires.timestamp())
    if (spec.withdrawn or spec.expires) and flags.annotation(request, _END) != said:
        end = request.spec.withdrawn or spec.withdrawn, spec.expires or request.spec.expires
        # A new request has no UID yet.
        if end != (request.spec.withdrawn, request.spec.expires) or not request.metadata.uid:
            request.spec.withdrawn, request.spec.expires = end
            flags.annotate(request, _END, said)
