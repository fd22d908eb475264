"""Finding a backup's repairs that were made from conversations which the target has erased."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from errata.repair.flags import completion_of, sender_of
from errata.resources import RepairRequest
from errata_cli.backup.archive import Archive
from errata_cli.backup.installation import Installation
from errata_cli.connect.kubectl import StreamTruncated
from errata_cli.connect.storage import HISTORY_OFF

_CONVERSATIONS = (b'["errata_completions"', b'["errata_review_items"')
_USERS = (b'["errata_completion_users"', b'["errata_review_users"')


def erased_requests(
    installation: Installation, archive: Archive, requests: Sequence[RepairRequest]
) -> set[str]:
    """Returns the UIDs of the requests whose conversations were erased after the backup.

    Only the installation's own history knows of erasures, so it is asked.
    """
    flagged = {
        request.metadata.uid: (request, completion)
        for request in requests
        if (completion := completion_of(request))
    }
    if not flagged:
        return set()
    conversations = _conversations(archive, {completion for _, completion in flagged.values()})
    origins = []
    for uid, (request, completion) in flagged.items():
        made = request.metadata.creation_timestamp or archive.index.created_at
        sender = sender_of(request) or ""
        known = {"uid": uid, "completion": completion, "sender": sender, "made": made.timestamp()}
        origins.append(known | conversations.get(completion, {}))
    with installation.storage.history("erased") as pipes:
        pipes.stdin.write(json.dumps(origins).encode() + b"\n")
        pipes.stdin.flush()
        if not (answer := pipes.stdout.readline()):
            raise StreamTruncated
    return set() if answer == HISTORY_OFF else set(json.loads(answer))


def _conversations(archive: Archive, wanted: set[str]) -> dict[str, dict[str, Any]]:
    """Finds what an erasure could have named these conversations by, without their text."""
    found: dict[str, dict[str, Any]] = {}
    by_item: dict[int, str] = {}
    for line, row in _rows(archive):
        if line.startswith(_CONVERSATIONS):
            if (completion := row.get("id") or row["completion"]) in wanted:
                named = {name: row[name] for name in ("created", "owner", "request_id")}
                found.setdefault(completion, named | {"users": []})
                if "id" not in row:
                    by_item[row["number"]] = completion
        elif (completion := row.get("completion") or by_item.get(row.get("item", 0))) in found:
            found[completion]["users"].append(row["digest"])
    return found


def _rows(archive: Archive) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for line in archive.history() if archive.index.history else ():
        if line.startswith((*_CONVERSATIONS, *_USERS)):
            yield line, json.loads(line)[1]
