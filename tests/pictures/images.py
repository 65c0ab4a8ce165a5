"""Make the manual's images again, by running its pages with pictures in their folder."""

import re
from contextlib import chdir
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"

if __name__ == "__main__":
    for name in "pictures.md", "pomdps.md":
        page = (DOCS / name).read_text(encoding="utf-8")
        with chdir(DOCS / "images"):
            exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
