"""A checkpoint on the Hugging Face Hub, at one commit."""

import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_trainer.sources import stalls
from errata_trainer.sources.source import Source, not_found, start_of

_T = TypeVar("_T")

# The client reports progress once for each chunk, and its default of 10 MiB would make a slow link
# look stalled.
hub.constants.DOWNLOAD_CHUNK_SIZE = 1 << 20
# The client warns that a request for the listing alone matches no file.
logging.getLogger("huggingface_hub._snapshot_download").setLevel(logging.ERROR)


class HubSource(Source):
    def __init__(self, address: str, commit: str | None, scratch: Path) -> None:
        """The address is OWNER/REPO[@REVISION][/FILE]. A commit overrides its revision."""
        owner, _, rest = address.partition("/")
        named, _, file = rest.partition("/")
        name, _, revision = named.partition("@")
        self.file = file or None
        self._repository = repository = f"{owner}/{name}"
        self._scratch = scratch.resolve()
        self._received = 0
        snapshot = self._ask(
            lambda: hub.snapshot_download(
                repository, revision=commit or revision or None, allow_patterns=[]
            )
        )
        # Everything else is asked by commit: a push in between would mix two models.
        self.commit = Path(snapshot).name
        tree = self._ask(lambda: hub.get_cached_repo_tree(repository, revision=self.commit))
        self._sizes = {entry.path: entry.size for entry in tree}

    def listing(self) -> list[str]:
        return list(self._sizes)

    def size(self, name: str) -> int:
        return self._sizes[name]

    def copy(self, name: str, target: Path) -> None:
        source = self

        class Progress(tqdm):
            def update(self, count: Any = 1) -> None:
                source._received += count
                super().update(count)

        cached = self._ask(
            lambda: hub.hf_hub_download(
                self._repository, name, revision=self.commit, tqdm_class=Progress
            )
        )
        path = Path(cached).resolve()
        # A cache inside the scratch directory is this step's own; any other is the user's.
        # The file is moved and not linked, because Azure Files has no hard links.
        place = Path.replace if path.is_relative_to(self._scratch) else shutil.copyfile
        place(path, target)

    def start(self, name: str, count: int) -> tuple[bytes, int]:
        cached = hub.try_to_load_from_cache(self._repository, name, revision=self.commit)
        if isinstance(cached, str):
            return start_of(Path(cached), count)
        return self._ask(lambda: self._stream(name, count)), self._sizes[name]

    def fetch_folder(self, folder: str, names: Sequence[str], target: Path) -> None:
        for name in names:
            if f"{folder}/{name}" in self._sizes:
                self.copy(f"{folder}/{name}", target / name)

    def _stream(self, name: str, count: int) -> bytes:
        url = hub.hf_hub_url(self._repository, name, revision=self.commit)
        headers = build_hf_headers() | {"Range": f"bytes=0-{count - 1}"}
        content = bytearray()
        with hub.get_session().stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=stalls.SECONDS
        ) as response:
            hub.hf_raise_for_status(response)
            for chunk in response.iter_bytes():
                content += chunk
                self._received += len(chunk)
                if len(content) >= count:  # A mirror may ignore the range.
                    break
        return bytes(content[:count])

    def _progress(self) -> int:
        """Returns the bytes received so far.

        That includes what another process is fetching into the same cache, since this one may be
        waiting for it.
        """
        folder = repo_folder_name(repo_id=self._repository, repo_type="model")
        partial = 0
        for path in Path(hub.constants.HF_HUB_CACHE, folder).glob("blobs/*.incomplete"):
            with suppress(FileNotFoundError):
                partial += path.stat().st_size
        return self._received + partial

    def _ask(self, request: Callable[[], _T]) -> _T:
        try:
            return stalls.watched(self._repository, request, self._progress)
        except HFValidationError as error:
            raise not_found(str(error)) from error
        except Exception as error:
            # A full or read-only disk is not the hub's doing.
            if type(error) in (StepError, OSError, PermissionError):
                raise
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> StepError:
        # The client wraps some refusals in an error that blames the connection.
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, HfHubHTTPError):
            cause = cause.__cause__
        if cause is None or cause.response.status_code not in (401, 403, 404):
            detail = " ".join(str(error.__cause__ or error).split())[:300]
            return StepError(
                Reason.HUB_UNREACHABLE, f"Could not fetch {self._repository}: {detail}"
            )
        said = (cause.server_message or cause.response.reason_phrase).rstrip(". ")[:300]
        return StepError(
            Reason.HUB_REFUSED,
            f"The hub refused {self._repository} (HTTP {cause.response.status_code}): {said}. "
            "Check the name and revision. A gated or private model needs a token that has access: "
            "source.tokenSecret, or HF_TOKEN in local mode.",
        )
