"""A program that reads one thing as Errata does, and prints what came of it.

It stops short of the models, whose memory does not depend on what is read.
"""

import asyncio
import sys
from pathlib import Path

from tests.limits import capped


def manifest(path):
    from errata.inputs import manifests

    return f"{len(manifests.read(Path(path)))} resources"


def library(store):
    from errata.resources import Library
    from errata.store import Store
    from errata_trainer.evidence import documents

    return _best(documents.library(Library(folders=["all"]), Store(Path(store), "chat")))


def inline(path):
    from errata.resources import RepairRequestSpec
    from errata_trainer.evidence import documents

    spec = RepairRequestSpec.model_validate_json(Path(path).read_bytes())
    return _best(documents.inline(spec.documents))


def _best(shelf):
    from errata_trainer.evidence.matching import Subject

    found = shelf.index.best(Subject("Which port does Quillon use?"))
    return " ".join([*(each.text for each in found), *shelf.errors, shelf.unavailable or ""])


def web(question):
    from errata.resources import Web
    from errata_trainer.evidence import search, web
    from errata_trainer.evidence.matching import Subject

    responses = asyncio.run(search.search(question, Web(backends=["duckduckgo", "yahoo"])))
    excerpts = web.excerpts(Subject(question), responses)
    longest = max((len(passage.text) for passage, _ in excerpts), default=0)
    return f"{len(excerpts)} {longest}"


def gguf(path):
    from errata.gguf.file import Header

    try:
        return f"{len(Header.read(Path(path)).metadata)} keys"
    except ValueError as error:
        return str(error)


def read(reader, argument, mebibytes, **popen):
    """What that function says, in a process of its own under this cap."""
    command = [sys.executable, "-m", __name__, reader.__name__, argument]
    ended = capped.run(command, mebibytes * capped.MIB, **popen)
    print(f"peak: {ended.peak // capped.MIB} MiB")
    assert ended.code == 0, ended.output[-2000:]
    return ended.output


if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2]))
