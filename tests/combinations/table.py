"""The tables of docs/combinations.md. To write them again: python -m tests.combinations.table"""

import re
from pathlib import Path

import catoptics as co
from tests.combinations.kinds import KINDS
from tests.combinations.uses import SOLVING, USING

PAGE = Path(__file__).parents[2] / "docs" / "combinations.md"
TABLE = re.compile(r"(?m)(?:^\| Model \|.*\n)(?:\|.*\n)+")


def cell(kind, use):
    """A use gives the right answer, or is refused with advice. Anything else is a fault."""
    try:
        use(kind)
    except (co.WiringError, co.ModelError, co.ClaimError) as refusal:
        assert re.search(kind.instead, str(refusal)), f"{use.__name__} gives no advice: {refusal}"
        return "no"
    return "**yes**"


def line(*cells):
    return f"| {' | '.join(cells)} |\n"


def head(uses):
    return line("Model", *uses) + "|---" + "|:-:" * len(uses) + "|\n"


def row(name, uses):
    return line(name, *(cell(KINDS[name], use) for use in uses.values()))


if __name__ == "__main__":
    tables = (head(uses) + "".join(row(name, uses) for name in KINDS) for uses in (SOLVING, USING))
    page = TABLE.sub(lambda _: next(tables), PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
