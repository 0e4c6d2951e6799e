"""Writes them into the folder that it is given; `make docs` runs it."""

import sys
from pathlib import Path

from nightbench.manual import commands, keys, scenarios, tables

PAGES = {"commands": commands, "suite-keys": keys, "scenarios": scenarios, "tables": tables}

if __name__ == "__main__":
    for name, module in PAGES.items():
        Path(sys.argv[1], f"{name}.md").write_text(module.page() + "\n")
