"""The small models that the router and the reader download, pinned by commit and checksum.

Of Errata's modules it imports only `errata.errors`, so that an image can run it before the rest of
the source is copied.
"""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from errata.errors import ErrataError

WEIGHTS = "model.safetensors"

Convert = Callable[[dict[str, Any], Path], None]
"""Writes NumPy arrays, given by name, to that file."""


class CannotFetch(ErrataError):
    pass


@dataclass(frozen=True)
class Pinned:
    """A model on the Hugging Face hub, with the checksum of each file that is used."""

    repository: str
    commit: str
    sha256: dict[str, str]
    credit: str

    def install(self, target: Path, convert: Convert, change: str) -> None:
        """Downloads the model and writes its converted weights to `target`.

        The other files and a NOTICE go beside it.
        """
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=target.parent) as scratch:
                made = self._make(Path(scratch), target.name, convert, change)
                # The weights go last: a folder that has them is complete.
                for path in sorted(made.iterdir(), key=lambda path: path.name == target.name):
                    with suppress(PermissionError):  # Azure Files has one mode for all files.
                        path.chmod(0o644)
                    path.replace(target.with_name(path.name))
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            message = f"cannot fetch {self.repository} into {target.parent}: {cause}"
            raise CannotFetch(message) from error

    def _make(self, scratch: Path, name: str, convert: Convert, change: str) -> Path:
        from safetensors.numpy import load_file

        downloads, made = scratch / "downloads", scratch / "made"
        made.mkdir()
        for other in sorted(self.sha256.keys() - {WEIGHTS}):
            shutil.copyfile(self._download(other, downloads), made / other)
        convert(load_file(self._download(WEIGHTS, downloads)), made / name)
        (made / "NOTICE").write_text(
            f"{self.repository} at {self.commit}\n{self.credit}\nChanged by Errata: {change}.\n"
        )
        return made

    def _download(self, name: str, cache: Path) -> Path:
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(self.repository, name, revision=self.commit, cache_dir=cache))
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.sha256[name]:
                raise ValueError(f"{name} does not have the pinned checksum")
        return path


EXTRACTOR = Pinned(
    "deepset/roberta-base-squad2",
    "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4",
    {
        "config.json": "64fa58495a722d57609c22f199824bfe98c19be068136a70c268214a08cb8060",
        "merges.txt": "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
        "vocab.json": "06b4d46c8e752d410213d9548eb27a54db70fda0319b6271fb8d59dead5e1cab",
        WEIGHTS: "ac5db66fdcfecb400345d09787b71009d60805ef9883451071669cf951b5e2c7",
    },
    "By deepset, under CC BY 4.0: https://creativecommons.org/licenses/by/4.0/\n"
    "It derives from RoBERTa, by Facebook AI, MIT License.",
)
ENTAILMENT = Pinned(
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    {
        "config.json": "8d9f07bf7ba54a6fc3b1962483056f94c39dcf188db4cf61843e1c88f94b2342",
        "tokenizer.json": "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
        WEIGHTS: "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
    },
    "By the Sentence Transformers project, under the Apache License 2.0: "
    "https://www.apache.org/licenses/LICENSE-2.0\n"
    "It derives from microsoft/deberta-v3-xsmall, Copyright Microsoft Corporation, MIT License.",
)
