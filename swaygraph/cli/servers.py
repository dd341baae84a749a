"""`swaygraph servers`."""

from pathlib import Path

import click

_folder = click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".swaygraph",
    show_default=True,
    help="Where the servers keep their data.",
)


@click.group()
def servers() -> None:
    """Start or stop a local Kafka and Neo4j."""


@servers.command()
@_folder
def up(folder: Path) -> None:
    """Start both on free loopback ports, create the topics, and print the connection variables."""
    from swaygraph.servers.local import LocalServers

    click.echo("Starting Kafka and Neo4j. The first time, Maven downloads them.", err=True)
    local = LocalServers(folder)
    local.up()
    for name, value in local.variables.items():
        click.echo(f"{name}={value}")
    click.echo(f"Neo4j Browser is at {local.neo4j.browser}", err=True)


@servers.command()
@_folder
def down(folder: Path) -> None:
    """Stop the two servers that `up` started in this folder. Their data stays."""
    from swaygraph.servers.local import LocalServers

    LocalServers(folder).down()
    click.echo(f"No server of {folder} is running now.", err=True)


COMMANDS: list[click.Command] = [servers]
