"""The pages of the manual, and the examples on them."""

import re
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(block) for block in found]


def pages_with(language, leaving_out=()):
    pages = [page for page in MANUAL if blocks(page, language) and page.name not in leaving_out]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])
