"""`errata import`. Each public function returns whether every row went well."""

import sys
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime

from errata.repair import scopes
from errata.resources import RepairPhase
from errata.resources.common import MOST_ANSWER_CHARACTERS
from errata.text import quote
from errata_cli.connect.gateway import Gateway
from errata_cli.output import progress
from errata_cli.output.terminal import counted, tell
from errata_cli.rows import exporting, sending
from errata_cli.rows.records import CheckedRow, Sheet
from errata_cli.rows.sending import Outcome, Receipt


def report(sheet: Sheet) -> bool:
    """Prints the notices and problems that reading the files gave."""
    for line in (*sheet.notices, *sheet.problems):
        tell(line)
    if sheet.stopped:
        tell("Nothing is imported until the columns are clear.")
    return not sheet.problems


def print_manifests(sheet: Sheet) -> bool:
    rows = (entry.row for entry in sheet.entries)
    sys.stdout.buffer.write(exporting.manifests(rows).encode())
    return report(sheet)


def check(sheet: Sheet) -> bool:
    """Does a dry run without a gateway."""
    sound = report(sheet)
    if sheet.stopped:
        return False
    for entry in sheet.entries:
        spec = entry.row.spec
        wordings = () if spec.context else (spec.question, *spec.paraphrases)
        if words := {word for w in wordings for word in scopes.leanings(w, spec.applications)}:
            sound = False
            tell(
                f"{entry.where}: it would be Skipped (NeedsContext), because the answer depends on "
                f"{', '.join(map(quote, sorted(words)))}. Reword it, or give its applications"
            )
    print(f"{counted(len(sheet.entries), 'good row')}, {len(sheet.problems):,} bad.")
    print("Nothing was sent. With a key, a dry run also says which rows are new.")
    return sound


def run(gateway: Gateway, sheet: Sheet, *, dry_run: bool, wait: float | None) -> bool:
    """Sends the rows, and waits `wait` seconds for outcomes or, with None, until all are in."""
    report(sheet)
    if sheet.stopped:
        return False
    changes, named = _send(gateway, sheet.entries, dry_run)
    bad = len(sheet.problems) + changes["refused"]
    print(
        f"{'Dry run, so nothing was changed: ' if dry_run else ''}{changes['created']:,} new, "
        f"{changes['updated']:,} updated, {changes['unchanged']:,} unchanged, {bad:,} bad.",
        flush=True,
    )
    if changes["skipped"]:
        print(f"{counted(changes['skipped'], 'row')} would be Skipped.")
    if changes["differing"]:
        print(f"What is served now differs from {counted(changes['differing'], 'row')}.")
    if dry_run or not named:
        return not (bad or changes["skipped"])
    outcomes, waiting = _await(gateway, list(named), wait)
    failed = False
    for name, entries in named.items():
        for entry in entries:
            if (outcome := outcomes.get(name)) and not _as_wanted(entry, outcome):
                failed = True
                tell(f"{entry.where}: {name} is {outcome.label}. {outcome.message or ''}".strip())
    labels = Counter(outcome.label for outcome in outcomes.values()) + Counter(waiting)
    for label, count in labels.most_common():
        print(f"{count:>7,} {label}")
    if unfinished := len(named) - len(outcomes):
        print(f"Work on {counted(unfinished, 'repair')} goes on. Import again to follow it.")
    return not (bad or failed or (unfinished and wait != 0))


def _send(
    gateway: Gateway, entries: list[CheckedRow], dry_run: bool
) -> tuple[Counter[str], dict[str, list[CheckedRow]]]:
    changes, named = Counter[str](), defaultdict[str, list[CheckedRow]](list)
    receipts = sending.send(gateway, (entry.row for entry in entries), dry_run=dry_run)
    with progress.showing("Checked" if dry_run else "Sent", len(entries)) as show:
        for done, (entry, receipt) in enumerate(zip(entries, receipts, strict=True), 1):
            changes.update([receipt.change, *_tell_forecast(entry, receipt)])
            if receipt.name:
                named[receipt.name].append(entry)
            else:
                tell(f"{entry.where}: {receipt.message}")
            if done % 100 == 0 or done == len(entries):
                show(done, "")
    return changes, named


def _tell_forecast(entry: CheckedRow, receipt: Receipt) -> list[str]:
    """Says what a dry run found about one row, and returns the kinds of finding."""
    found = []
    if skipped := receipt.skipped:
        found.append("skipped")
        tell(f"{entry.where}: it would be Skipped ({skipped.reason}). {skipped.message}")
    if served := receipt.served:
        found.append("differing")
        now = (
            f"{served.repair} serves {quote(served.answer, MOST_ANSWER_CHARACTERS)}"
            if served.answer
            else None
        )
        answer = entry.row.spec.answer
        wanted = (
            f"the row says {quote(answer, MOST_ANSWER_CHARACTERS)}"
            if answer
            else "the row has no answer"
        )
        tell(f"{entry.where}: {wanted}, but {now or 'the base model answers'} now")
    return found


def _await(
    gateway: Gateway, names: list[str], wait: float | None
) -> tuple[dict[str, Outcome], dict[str, int]]:
    started, outcomes = time.monotonic(), dict[str, Outcome]()
    with progress.showing("Finished", len(names)) as show:
        for update in sending.follow(gateway, names):
            outcomes |= update.settled
            show(len(outcomes), update.detail)
            if wait is not None and time.monotonic() - started >= wait:
                return outcomes, update.waiting
    return outcomes, {}


def _as_wanted(entry: CheckedRow, outcome: Outcome) -> bool:
    proposed = not entry.row.spec.approved and outcome.phase == RepairPhase.AWAITING_APPROVAL
    switched_off = entry.row.spec.switched_off(datetime.now(UTC))
    return outcome.accepted or outcome.already_correct or proposed or switched_off
