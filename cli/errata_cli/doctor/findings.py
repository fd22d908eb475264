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
    """None for a model on the hub, or if not even that could be worked out."""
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
    """From what a gateway's /readyz says of it."""
    if state in ("ok", "off"):
        return ok("history", "Its database works." if state == "ok" else "It is switched off.")
    message = f"The gateway cannot use its database: {state}."
    return fault("history", message, "See docs/runbook.md#erratahistorydown.")


def unexplained(findings: Sequence[str], store: str) -> Iterator[Finding]:
    """From what the reconciler says of the files that no resource explains."""
    fix = f"Restore their resources from a backup, or delete them from {store} yourself."
    yield from (warning("store", finding, fix) for finding in findings)
    if not findings:
        yield ok("store", "No file was found that no resource explains.")


def page(checkup: Checkup) -> Iterator[str]:
    for each in checkup.findings:
        level = each.level.upper() if each.level == "fault" else each.level
        yield f"{level:8} {each.check:12} {brief(each.message, 1000)}"
        if each.fix:
            yield f"{'':8} {'':12} Fix: {brief(each.fix, 1000)}"
    faults = sum(each.level == "fault" for each in checkup.findings)
    yield f"\nFound {counted(faults, 'fault')}." if faults else "\nFound no fault."
