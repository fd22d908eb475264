"""The limits on the files of `errata serve -f`, and on a GGUF header."""

import struct
import sys

import pytest

from errata.gguf import file
from errata.inputs import manifests
from tests.limits import capped, reader
from tests.limits.reader import read

REPAIR = """---
kind: RepairRequest
metadata: {{name: r{}}}
spec: {{model: chat, question: Q, answer: A}}
"""
LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(30)
)
ALIASED = f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 140}]\n"
MANIFESTS = {
    "bytes": (lambda: "#" * (manifests.MOST_BYTES + 1), "at most 16777216 bytes"),
    "values": (lambda: f"[{'a,' * (manifests.MOST_BYTES // 2 - 1)}]", "at most 10,000 values"),
    "aliases of aliases": (lambda: LAUGHS, "its aliases included"),
    "an alias of itself": (lambda: "&a [*a]", "its aliases included"),
    "aliases of long text": (lambda: f"{ALIASED}---\n" * 100, "bytes, its aliases included"),
    "flow nesting": (lambda: "[" * manifests.MOST_BYTES, "nested too deeply"),
    "block nesting": (lambda: "- " * (manifests.MOST_BYTES // 2), "nested too deeply"),
}


def test_the_largest_manifest_of_the_smallest_resources_is_read(tmp_path):
    count = manifests.MOST_BYTES // len(REPAIR.format(999_999))
    (path := tmp_path / "many.yaml").write_text("".join(map(REPAIR.format, range(count))))
    assert read(reader.manifest, path, 1024) == f"{count} resources\n"


@pytest.mark.parametrize("limit", MANIFESTS)
def test_serve_refuses_a_manifest_past_a_limit(tmp_path, limit):
    text, cause = MANIFESTS[limit]
    (path := tmp_path / "bad.yaml").write_text(text())
    command = [
        sys.executable,
        "-m",
        "errata_cli",
        "serve",
        "-f",
        path,
        "--state",
        tmp_path / "state",
    ]
    ended = capped.run(command, 256 * capped.MIB)
    assert ended.code == 1
    assert cause in " ".join(ended.output.split())


def header(tokens, width):
    """One key, whose value is a vocabulary."""
    start = b"GGUF" + struct.pack("<IQQQ1sIIQ", 3, 0, 1, 1, b"k", 9, 8, tokens)
    return start + (struct.pack("<Q", width) + b"\xff" * width) * min(tokens, 4_000_001)


@pytest.mark.parametrize(
    ("tokens", "width", "said", "mebibytes"),
    [
        (4_000_000, 8, "1 keys", 768),
        (4_000_001, 1, "damaged", 192),
        (2**60, 1, "damaged", 192),
        (1, file.MOST_HEADER_BYTES, "larger than 64 MiB", 192),
    ],
)
def test_a_gguf_header(tmp_path, tokens, width, said, mebibytes):
    (path := tmp_path / "model.gguf").write_bytes(header(tokens, width))
    assert said in read(reader.gguf, path, mebibytes)
