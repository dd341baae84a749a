"""The `simulate` command."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import click

from swaygraph.core.errors import InputError


@click.command(context_settings={"show_default": True})
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to fill."
)
@click.option("--users", default=3000, help="How many users.")
@click.option("--friends", default=12.0, help="Mean friends a user.")
@click.option("--days", default=91, help="Whole days of activity.")
@click.option("--adoptions", type=int, help="Trace events in all. By default 20 a user.")
@click.option(
    "--basis", type=click.Choice(["both", "logins", "cascades"]), default="both", help="Events to draw."
)
@click.option("--ids", type=click.Choice(["text", "integer"]), default="text", help="The type of ids.")
@click.option(
    "--end", type=click.DateTime(["%Y-%m-%d"]), default="2025-06-30", help="Events stop early on this day."
)
@click.option(
    "--format", "file_format", type=click.Choice(["csv", "parquet"]), default="csv", help="File format."
)
@click.option("--seed", default=0, help="Seed of all randomness.")
def simulate(out: Path, end: datetime, file_format: Literal["csv", "parquet"], **shape: Any) -> None:
    """Write a site with planted truth to files."""
    from swaygraph import simulation

    site = simulation.simulate(end=end.date(), **shape)
    try:
        files = site.write(out, file_format)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error}. Give another folder with --out.") from error
    for path in files:
        click.echo(path)


COMMANDS: list[click.Command] = [simulate]
