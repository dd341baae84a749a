"""`swaygraph report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from swaygraph.cli.flags import with_options
from swaygraph.cli.output import say, terminal_executor
from swaygraph.cli.results import with_result
from swaygraph.compute import ComputeOptions

if TYPE_CHECKING:
    from swaygraph.result import Result


@click.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="report.html",
    show_default=True,
    help="The page to write, or a folder for it.",
)
@click.option("--user", "users", multiple=True, help="Put this user in the explorer, however large the site.")
@with_options(compute=ComputeOptions)
@with_result
def report(result: "Result", out: Path, users: tuple[str, ...], compute: ComputeOptions) -> None:
    """Write one self-contained HTML page about the estimates."""
    from swaygraph.report.page import write_report

    path = out / "report.html" if out.is_dir() else out
    with terminal_executor(compute) as executor:
        write_report(result, path, executor, users=users)
    say(f"Wrote {path}.")


COMMANDS: list[click.Command] = [report]
