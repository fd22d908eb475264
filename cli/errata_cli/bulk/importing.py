"""`errata import`. Each function returns whether every row went well."""

import sys
import time
from collections import Counter, defaultdict

import openai

from errata.resources import RepairPhase
from errata_cli import progress
from errata_cli.bulk import exporting, sending
from errata_cli.bulk.rows import Entry, Sheet
from errata_cli.bulk.sending import Outcome
from errata_cli.terminal import counted, tell


def report(sheet: Sheet) -> bool:
    for line in (*sheet.notices, *sheet.problems):
        tell(line)
    return not sheet.problems


def print_manifests(sheet: Sheet) -> bool:
    rows = (entry.row for entry in sheet.entries)
    sys.stdout.buffer.write(exporting.manifests(rows).encode())
    return report(sheet)


def check(sheet: Sheet) -> bool:
    sound = report(sheet)
    print(f"{counted(len(sheet.entries), 'good row')}, {len(sheet.problems):,} bad.")
    print("Nothing was sent. With a key, a dry run also says which rows are new.")
    return sound


def run(client: openai.OpenAI, sheet: Sheet, *, dry_run: bool, wait: float | None) -> bool:
    """Waits that many seconds for outcomes, or with None for as long as they take."""
    report(sheet)
    changes, named = _send(client, sheet.entries, dry_run)
    bad = len(sheet.problems) + changes["refused"]
    print(
        f"{'Dry run, so nothing was changed: ' * dry_run}{changes['created']:,} new, "
        f"{changes['updated']:,} updated, {changes['unchanged']:,} unchanged, {bad:,} bad.",
        flush=True,
    )
    if dry_run or not named:
        return not bad
    outcomes, waiting = _await(client, list(named), wait)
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
    client: openai.OpenAI, entries: list[Entry], dry_run: bool
) -> tuple[Counter[str], dict[str, list[Entry]]]:
    changes, named = Counter[str](), defaultdict[str, list[Entry]](list)
    receipts = sending.send(client, (entry.row for entry in entries), dry_run=dry_run)
    with progress.showing("Checked" if dry_run else "Sent", len(entries)) as show:
        for entry, receipt in zip(entries, receipts, strict=True):
            changes[receipt.change] += 1
            if receipt.name:
                named[receipt.name].append(entry)
            else:
                tell(f"{entry.where}: {receipt.message}")
            if (done := changes.total()) % 100 == 0 or done == len(entries):
                show(done, "")
    return changes, named


def _await(
    client: openai.OpenAI, names: list[str], wait: float | None
) -> tuple[dict[str, Outcome], dict[str, int]]:
    started, outcomes = time.monotonic(), dict[str, Outcome]()
    with progress.showing("Finished", len(names)) as show:
        for news in sending.follow(client, names):
            outcomes |= news.settled
            show(len(outcomes), news.detail)
            if wait is not None and time.monotonic() - started >= wait:
                return outcomes, news.waiting
    return outcomes, {}


def _as_wanted(entry: Entry, outcome: Outcome) -> bool:
    proposed = not entry.row.spec.approved and outcome.phase == RepairPhase.AWAITING_APPROVAL
    return outcome.accepted or outcome.already_correct or proposed
