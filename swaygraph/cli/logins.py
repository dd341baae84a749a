"""The commands `value` and `analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from swaygraph.cli.flags import with_options
from swaygraph.cli.output import configure_logs, output_flags, print_frame, say, terminal_executor
from swaygraph.cli.results import with_result
from swaygraph.compute import ComputeOptions
from swaygraph.connector.options import GraphOptions
from swaygraph.folders import require_room_for_analyses

if TYPE_CHECKING:
    import polars as pl

    from swaygraph.result import Result

_SUMMARIES = ("models", "profile", "targeting")


@click.command()
@click.argument("users", nargs=-1, required=True, metavar="USER...")
@click.option(
    "--revenue-per-login",
    type=float,
    default=1.0,
    show_default=True,
    envvar="SWAYGRAPH_REVENUE_PER_LOGIN",
    help="What one log-in earns.",
)
@output_flags
@with_result
def value(result: "Result", users: tuple[str, ...], revenue_per_login: float, output: str) -> None:
    """Log-ins and revenue lost each day if these users leave."""
    from swaygraph.login_analysis import retention_value

    print_frame(retention_value(result, users, revenue_per_login), output)


@click.command()
@click.argument("table", required=False, type=click.Choice([*_SUMMARIES, "egos", "baseline"]))
@click.option(
    "--users",
    metavar="FILE",
    help="Traits of users. By default their properties in Neo4j, if NEO4J_URI is set.",
)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A folder to write the tables to."
)
@click.option(
    "--max-links",
    type=click.IntRange(min=1),
    help="Refit a sample of egos with about this many links. By default 100,000.",
)
@output_flags
@with_options(compute=ComputeOptions, graph=GraphOptions)
@with_result
def analyze(
    result: "Result",
    table: str | None,
    users: str | None,
    out: Path | None,
    max_links: int | None,
    compute: ComputeOptions,
    graph: GraphOptions,
    output: str,
) -> None:
    """Compare log-in models, profile influential friends, and score rankings of users.

    Prints the table named, or else the three short ones.
    """
    from swaygraph import login_analysis
    from swaygraph.files.writing import write_table

    if table is None and output != "table":
        raise click.UsageError(
            f"--{output} prints one table. Name it, as in `swaygraph analyze models --{output}`."
        )
    configure_logs()
    traits = users or _traits_in(graph)
    if table == "profile" and traits is None:
        raise click.UsageError("The profile regression needs traits. Give --users FILE, or set NEO4J_URI.")
    with terminal_executor(compute) as executor:
        tables = login_analysis.analyze(
            result, traits, executor, max_links=max_links or login_analysis.MAX_LINKS
        )
    if out:
        require_room_for_analyses(out, tables)
        for name, frame in tables.items():
            write_table(frame, out / name)
    for name in [table] if table else filter(tables.__contains__, _SUMMARIES):
        say(f"\n{name}" if len(tables[name]) else f"\n{name}: nothing to show, for want of evidence")
        print_frame(tables[name], output)


def _traits_in(options: GraphOptions) -> "pl.DataFrame | None":
    if options.neo4j_uri is None:
        return None
    from swaygraph.connector.graph import Graph

    with Graph(options) as graph:
        traits = graph.traits()
    return traits if traits.width > 1 else None


COMMANDS: list[click.Command] = [value, analyze]
