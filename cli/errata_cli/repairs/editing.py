"""Changing one repair, and bringing one back."""

from datetime import UTC, datetime

from errata.repair import edits, flags, identity, overview
from errata.resources import RepairRequest
from errata.text import quote
from errata_cli.connect.target import Edit, Target
from errata_cli.errors import CommandError
from errata_cli.output.layout import moment
from errata_cli.output.terminal import tell


def edit(target: Target, repair: RepairRequest, wanted: Edit) -> RepairRequest:
    # Try it on a copy first: a gateway takes an edit in parts, and must not get half a bad one.
    wanted.apply(repair.model_copy(deep=True))
    edited = target.edit(repair, wanted)
    if edited.spec == repair.spec:
        tell(f"The repair {repair.name} is like that already.")
        return edited
    tell(f"Changed {repair.name}.")
    if edited.spec.applications != repair.spec.applications:
        tell(f"It is for {flags.audience(edited.spec)}.")
    if edited.spec.expires != repair.spec.expires:
        tell_expiry(edited)
    if identity.switched_off(edited):
        tell(f"It stays out of service until `errata reinstate {repair.name}`.")
    return edited


def tell_expiry(repair: RepairRequest) -> None:
    """Says when the repair expires, since a date or a duration can be meant in several ways."""
    expires = repair.spec.expires
    tell(f"It expires at {moment(expires)}." if expires else "It does not expire.")


def reinstate(target: Target, repair: RepairRequest) -> RepairRequest:
    if not (identity.switched_off(repair) or edits.anew(repair)):
        if repair.phase and repair.phase.unsuccessful:
            raise CommandError(
                f"The repair {repair.name} is {repair.phase}, so there is nothing to bring back. "
                "Edit it, or request it again."
            )
        tell(f"The repair {repair.name} is {overview.row(repair).phase}, and has not been undone.")
        return repair
    restored = target.restore(repair)
    if restored.name != repair.name:
        tell(f"The answer {quote(repair.answer or '')} is requested again as {restored.name}.")
    elif flags.is_declined(repair):
        tell(f"The repair {repair.name} waits for approval again.")
    else:
        tell(f"Reinstated {repair.name}. It is served once it has been trained again.")
    if repair.spec.expires and repair.spec.expires <= datetime.now(UTC):
        tell_expiry(restored)
    return restored
