"""What a check finds, and how it is shown."""

from collections.abc import Iterator, Sequence
from typing import Literal

from errata.release import RELEASE
from errata.resources import Model
from errata_cli.connect.target import Place
from errata_cli.output.layout import brief
from errata_cli.output.terminal import counted


class Finding(Model):
    check: str
    level: Literal["ok", "skipped", "warning", "fault"]
    message: str
    fix: str | None = None


class Checkup(Model):
    target: Place | None
    """None for a model on the hub, or if no target could be chosen."""
    release: str = RELEASE
    healthy: bool
    findings: list[Finding]


def ok(check: str, message: str) -> Finding:
    return Finding(check=check, level="ok", message=message)


def skipped(check: str, message: str) -> Finding:
    return Finding(check=check, level="skipped", message=message)


def warning(check: str, message: str, fix: str) -> Finding:
    return Finding(check=check, level="warning", message=message, fix=fix)


def fault(check: str, message: str, fix: str) -> Finding:
    return Finding(check=check, level="fault", message=message, fix=fix)


def same_release(what: str, release: str) -> Finding:
    if release == RELEASE:
        return ok("release", f"{what} and this command are both {RELEASE}.")
    message = f"{what} is {release}, and this command is {RELEASE}."
    return warning("release", message, "Install the same release of both.")


def history(state: str) -> Finding:
    """Turns what a gateway's /readyz says of its history into a finding."""
    if state in ("ok", "off"):
        return ok("history", "Its database works." if state == "ok" else "It is switched off.")
    message = f"The gateway cannot use its database: {state}."
    return fault("history", message, "See docs/troubleshooting.md#erratahistorydown.")


def unexplained(findings: Sequence[str], store: str) -> Iterator[Finding]:
    """Reports the stored files that belong to no resource, as the reconciler has listed them."""
    fix = f"Restore their resources from a backup, or delete them from {store} yourself."
    yield from (warning("store", finding, fix) for finding in findings)
    if not findings:
        yield ok("store", "Every file that was found belongs to a resource.")


def page(checkup: Checkup) -> Iterator[str]:
    for finding in checkup.findings:
        level = finding.level.upper() if finding.level == "fault" else finding.level
        yield f"{level:8} {finding.check:12} {brief(finding.message, 1000)}"
        if finding.fix:
            yield f"{'':8} {'':12} Fix: {brief(finding.fix, 1000)}"
    faults = sum(finding.level == "fault" for finding in checkup.findings)
    yield f"\nFound {counted(faults, 'fault')}." if faults else "\nFound no fault."
