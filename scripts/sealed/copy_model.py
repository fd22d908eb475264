"""Copy a checkpoint from Hugging Face into a directory, for pods that have no route out.

Usage: python copy_model.py OWNER/REPO DIRECTORY
"""

import shutil
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

FILES = ["*.safetensors", "*.json", "*.jinja", "*.txt", "*.model"]


def main(repository: str, target: Path) -> None:
    snapshot = snapshot_download(repository, allow_patterns=FILES, ignore_patterns=["*/*"])
    # Renamed when whole, so that an interrupted copy is not taken for the model.
    partial = target.with_name(f"{target.name}.partial")
    shutil.copytree(snapshot, partial, copy_function=shutil.copyfile, dirs_exist_ok=True)
    partial.rename(target)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
