"""Print what one component needs, so that an image can install it before it copies the source.

Usage, beside pyproject.toml: python requirements.py EXTRA...
"""

import sys
import tomllib
from pathlib import Path

# Every install has these for the `errata` command, which no image holds.
FOR_THE_COMMAND = ("defusedxml", "httpx2", "openai", "openpyxl", "rich", "typer")

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
print(*(each for each in project["dependencies"] if not each.startswith(FOR_THE_COMMAND)), sep="\n")
for extra in sys.argv[1:]:
    print(*project["optional-dependencies"][extra], sep="\n")
