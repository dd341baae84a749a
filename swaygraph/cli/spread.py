"""The commands `seeds`, `spread` and `centrality`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from swaygraph.cli.flags import with_options
from swaygraph.cli.output import configure_logs, output_flags, print_frame, say, terminal_executor
from swaygraph.cli.results import with_result
from swaygraph.compute import ComputeOptions
from swaygraph.connector.options import GraphOptions
from swaygraph.core.options import SeedOptions

if TYPE_CHECKING:
    import polars as pl

    from swaygraph.result import Result
    from swaygraph.weighted import Basis

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_audience_flag = click.option("--audience", type=_FILE, help="A table of users. Only they count as reached.")


@click.command()
@click.option("-k", type=int, help="How many seeds. By default 50, or as many as the budget buys.")
@click.option("--exclude", multiple=True, metavar="USER", help="Never choose this user. May be repeated.")
@click.option("--exclude-file", type=_FILE, help="A table of users never to choose.")
@_audience_flag
@click.option("--costs", type=_FILE, help="A table of user and cost. Only these users are chosen.")
@click.option("--budget", type=float, help="The most that the seeds may cost together.")
@output_flags
@with_options(random=SeedOptions, compute=ComputeOptions)
@with_result
def seeds(
    result: "Result",
    exclude: tuple[str, ...],
    exclude_file: Path | None,
    random: SeedOptions,
    compute: ComputeOptions,
    output: str,
    **choices: Any,
) -> None:
    """Choose the users whose cascades together reach the most people."""
    from swaygraph.files.tables import read_traits
    from swaygraph.reach import select_seeds

    configure_logs()
    excluded = [*exclude, *(read_traits(exclude_file).frame["user"] if exclude_file else ())]
    with terminal_executor(compute) as executor:
        chosen = select_seeds(result, exclude=excluded, seed=random.seed, executor=executor, **choices)
    print_frame(chosen, output)


@click.command()
@click.argument("users", nargs=-1, required=True, metavar="USER...")
@_audience_flag
@output_flags
@with_options(random=SeedOptions, compute=ComputeOptions)
@with_result
def spread(
    result: "Result",
    users: tuple[str, ...],
    random: SeedOptions,
    compute: ComputeOptions,
    output: str,
    **choices: Any,
) -> None:
    """Estimate how many people these users reach together, themselves included."""
    from swaygraph import reach

    configure_logs()
    with terminal_executor(compute) as executor:
        reached = reach.spread(result, users, seed=random.seed, executor=executor, **choices)
    print_frame(reached, output)


@click.command()
@click.option(
    "--basis",
    type=click.Choice(["cascades", "logins"]),
    help="Which edges to use. By default cascades, unless only log-ins gave any.",
)
@click.option("--pivots", type=int, help="Users whose paths are sampled. By default all, on a small network.")
@click.option("--limit", type=click.IntRange(0), help="Rows to print. By default 20 in a table, else all.")
@click.option("--write/--no-write", default=None, help="Write to Neo4j. By default, if NEO4J_URI is set.")
@output_flags
@with_options(random=SeedOptions, compute=ComputeOptions, graph=GraphOptions)
@with_result
def centrality(
    result: "Result",
    basis: "Basis | None",
    limit: int | None,
    write: bool | None,
    random: SeedOptions,
    compute: ComputeOptions,
    graph: GraphOptions,
    output: str,
    **choices: Any,
) -> None:
    """Compute PageRank, betweenness and communities on the inferred network."""
    from swaygraph import rankings

    configure_logs()
    with terminal_executor(compute) as executor:
        table = rankings.centrality(result, basis, seed=random.seed, executor=executor, **choices)
    linked = table.drop_nulls("influencePageRank")
    if linked.is_empty():
        say("No edges were published on this basis, so no user has a centrality.")
    print_frame(linked[: 20 if limit is None and output == "table" else limit], output)
    if graph.neo4j_uri if write is None else write:
        _write(table, graph)


def _write(table: "pl.DataFrame", options: GraphOptions) -> None:
    from swaygraph.connector.graph import Graph
    from swaygraph.connector.publisher import Publisher

    with Graph(options) as graph, Publisher(graph) as publisher:
        written = publisher.write_properties(table.cast({"user": str}))
    say(f"Updated {written.users:,} users in Neo4j. Not found there: {written.unmatched:,}.")


COMMANDS: list[click.Command] = [seeds, spread, centrality]
