"""Measure the CPU time that `errata import` takes to read and check a sheet.

Usage: python -m benchmarks.importing
"""

import csv
import tempfile
import time
from pathlib import Path

import openpyxl

from errata_cli.rows import reading


def write(path: Path, count: int) -> None:
    rows = [["Question", "Answer", "Owner", "Ticket"]]
    rows += [
        [f"Who sits in room {n} of the Leeds depot?", f"Zoë Holt, on floor {n}", "Ann", f"T-{n}"]
        for n in range(count)
    ]
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows(rows)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)


def seconds(path: Path, count: int) -> float:
    started = time.process_time()
    sheet = reading.read([path], "chat", str)
    assert len(sheet.entries) == count
    return time.process_time() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for suffix in (".csv", ".xlsx"):
            for count in (10, 10_000):
                write(path := Path(directory, f"{count}{suffix}"), count)
                best = min(seconds(path, count) for _ in range(3))
                print(f"{suffix:5} {count:>6,} rows: {best:.3f} s")
