"""The examples in the manual and in docstrings run, and the manual's links lead somewhere."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import click
import pytest

import swaygraph
from swaygraph.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[str(page.relative_to(ROOT)) for page in pages])


@pages_with("python")
def test_python_examples_run(page):
    swaygraph.simulate(500).write(Path("site"))
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert len(names) > 1


@pages_with("sh")
def test_commands_exist_with_their_flags(page):
    for line in "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|\$\(|&& |=\S+ )swaygraph ([^|>&)]*)", line):
            command, arguments = main, shlex.split(found[1], comments=True)
            while isinstance(command, click.Group) and not arguments[0].startswith("-"):
                command = command.commands[arguments.pop(0)]
            known = {
                "--help",
                *(flag for option in command.params for flag in option.opts + option.secondary_opts),
            }
            assert {word.split("=")[0] for word in arguments if word.startswith("--")} <= known, line


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_docstring_examples_run():
    names = [module.name for module in pkgutil.walk_packages(swaygraph.__path__, "swaygraph.")]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names if "__main__" not in name]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0
