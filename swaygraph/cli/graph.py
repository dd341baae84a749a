"""The commands that work on Neo4j alone."""

import json
from typing import TextIO

import click
from click.core import ParameterSource

from swaygraph.cli.flags import edges_flag, with_options
from swaygraph.cli.output import configure_logs, output_flags, print_frame, print_json, say
from swaygraph.connector.options import GraphOptions
from swaygraph.core.errors import InputError
from swaygraph.cypher.queries import queries
from swaygraph.files.options import ReadOptions
from swaygraph.streaming.window_options import DirectionOptions


@click.command("load-graph")
@edges_flag
@with_options(options=GraphOptions, reading=ReadOptions, direction=DirectionOptions)
def load_graph(
    edges: tuple[str, ...], options: GraphOptions, reading: ReadOptions, direction: DirectionOptions
) -> None:
    """Create users and friendships, if you have no graph yet.

    It adds only what is missing, in the direction of the file. What it makes is yours: uninstall leaves it.
    """
    from swaygraph.cli.progress import shown_progress
    from swaygraph.connector import loading
    from swaygraph.connector.graph import Graph
    from swaygraph.files.tables import read_edges

    configure_logs()
    with Graph(options) as graph, shown_progress() as progress:
        table = read_edges(edges, reading)
        loaded = loading.load_graph(graph, table.frame, numeric=table.id_type.is_integer(), progress=progress)
    click.echo(f"Created {loaded.users:,} users and {loaded.friendships:,} friendships.")
    if direction != DirectionOptions():
        say(f"Give --{'follows' if direction.follows else 'directed'} to the estimator too.")


@click.command()
@with_options(options=GraphOptions)
def install(options: GraphOptions) -> None:
    """Add swaygraph's indexes to your graph. It stops if our property names clash with yours."""
    from swaygraph.connector import installation
    from swaygraph.connector.graph import Graph

    with Graph(options) as graph:
        added = installation.install(graph.database)
        users, friendships = graph.fingerprint()
    click.echo(f"Installed on {users:,} users and {friendships:,} friendships.")
    click.echo(f"New indexes: {', '.join(added) or 'none'}.")
    if not friendships:
        say("No friendships were found. `swaygraph doctor` shows the labels and types that your graph has.")


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_options(options=GraphOptions)
def uninstall(yes: bool, options: GraphOptions) -> None:
    """Remove swaygraph's edges, properties and indexes, and nothing else.

    It removes them for every label that swaygraph was installed on, unless the label is set.
    """
    from swaygraph.cli.progress import shown_progress
    from swaygraph.connector import removal
    from swaygraph.connector.graph import Graph
    from swaygraph.connector.installation import installations

    with Graph(options) as graph:
        everywhere = click.get_current_context().get_parameter_source("label") is ParameterSource.DEFAULT
        labels = sorted(installations(graph.database)) if everywhere else []
        for label in labels or [options.label]:
            if not yes:
                click.confirm(
                    f"Remove what swaygraph wrote on :{label} at {options.neo4j_uri}?", abort=True, err=True
                )
            with shown_progress() as progress:
                edges, users, indexes = removal.uninstall(graph.database, label, progress)
            click.echo(
                f"Removed from :{label}: edges {edges:,}, users' properties {users:,}, indexes {indexes}."
            )


@click.command()
@click.argument("name", required=False)
@click.option(
    "--param", "pairs", multiple=True, metavar="K=V", help="A parameter of the query. Repeat it for more."
)
@click.option(
    "--show", is_flag=True, help="Print the Cypher in your graph's names, to paste into Neo4j Browser."
)
@output_flags
@with_options(options=GraphOptions)
def query(name: str | None, pairs: tuple[str, ...], show: bool, output: str, options: GraphOptions) -> None:
    """Run a query of the Cypher library. With no name, list them."""
    if name is None:
        _list_queries(output)
        return
    from swaygraph.connector.graph import Graph
    from swaygraph.connector.library import pasteable, run_query

    if faulty := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--param {faulty[0]} has no value. Write it like --param user=42.")
    given = dict(pair.split("=", 1) for pair in pairs)
    with Graph(options) as graph:
        if show:
            click.echo(pasteable(graph, name, **given))
        else:
            print_frame(answer := run_query(graph, name, **given), output)
            if answer.is_empty() and output == "table":
                say("Nothing matches.")


@click.command()
@click.option(
    "--out",
    type=click.File("w", encoding="utf-8"),
    default="swaygraph-perspective.json",
    show_default=True,
    help="The file to write, or - for stdout.",
)
@with_options(options=GraphOptions)
def bloom(out: TextIO, options: GraphOptions) -> None:
    """Write a Bloom perspective for your graph. With NEO4J_URI set, sizes are fitted to your estimates."""
    from swaygraph.connector.bloom import Look, perspective
    from swaygraph.connector.graph import Graph
    from swaygraph.connector.library import as_installed
    from swaygraph.connector.schema import Schema

    schema, look = Schema.of(options), Look()
    if options.neo4j_uri:
        with Graph(options) as graph:
            database = as_installed(graph.database)
            schema, look = database.schema, Look.of(database)
    click.echo(json.dumps(perspective(schema, look), indent=2), file=out)
    say(f"Wrote {out.name}. Import it in Bloom's Perspective gallery.")


def _list_queries(output: str) -> None:
    library = queries().values()
    if output == "json":
        fields = ("name", "summary", "required", "defaults")
        print_json([{field: getattr(entry, field) for field in fields} for entry in library])
        return
    import polars as pl

    rows = [
        (entry.name, entry.summary, ", ".join(entry.required), ", ".join(entry.defaults)) for entry in library
    ]
    print_frame(pl.DataFrame(rows, ["name", "summary", "required", "optional"], orient="row"), output)


COMMANDS: list[click.Command] = [load_graph, install, uninstall, query, bloom]
