"""The Python examples in the manual and in docstrings run, and the manual's links lead somewhere."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import swaygraph
from tests.manual import MANUAL, ROOT, blocks, pages_with


@pages_with("python")
def test_python_examples_run(page):
    swaygraph.simulate(500).write(Path("site"))
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert len(names) > 1


def test_links_lead_somewhere():
    for page in [*MANUAL, *(ROOT / "docs" / "benchmarks").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_docstring_examples_run():
    names = [module.name for module in pkgutil.walk_packages(swaygraph.__path__, "swaygraph.")]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names if "__main__" not in name]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0
