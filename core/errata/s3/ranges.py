"""Downloading a large object over several connections, since S3 limits the speed of each."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from errata.errors import ErrataError
from errata.s3 import failures

if TYPE_CHECKING:
    from types_boto3_s3.type_defs import GetObjectOutputTypeDef

PART = 32 << 20
_CONNECTIONS = 8
_CHUNK = 1 << 18


class OtherRange(ErrataError):
    """The server ignores ranges, or the object has another size than was expected."""


def download(
    get: Callable[[str], "GetObjectOutputTypeDef"], size: int, target: Path, attempts: int
) -> Iterator[bytes]:
    """Write the object to the target, and give its content in order as it arrives, for a digest.

    `get` takes the value of a Range header. A part that breaks off is fetched again alone.
    """

    def fetch(start: int) -> int:
        span, left = f"{start}-{min(start + PART, size) - 1}", attempts
        while True:
            reply, place = get(f"bytes={span}"), start
            try:
                with closing(reply["Body"]) as body:
                    if reply.get("ContentRange") != f"bytes {span}/{size}":
                        raise OtherRange
                    for chunk in body.iter_chunks(_CHUNK):
                        while chunk:
                            written = os.pwrite(file.fileno(), chunk, place)
                            chunk, place = chunk[written:], place + written
                return place
            except failures.BROKEN:
                if not (left := left - 1):
                    raise

    with target.open("w+b", buffering=0) as file, ThreadPoolExecutor(_CONNECTIONS) as pool:
        try:
            for end in pool.map(fetch, range(0, size, PART)):
                while chunk := file.read(min(_CHUNK, end - file.tell())):
                    yield chunk
        finally:
            pool.shutdown(cancel_futures=True)
