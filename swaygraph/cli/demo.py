"""`swaygraph demo`."""

import signal
import sys
from pathlib import Path

import click

from swaygraph.cli.output import configure_logs, terminal_executor
from swaygraph.compute import ComputeOptions


@click.command()
@click.option(
    "--users", type=click.IntRange(min=100), default=3000, show_default=True, help="The size of the site."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Another seed gives another site.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="swaygraph-demo",
    show_default=True,
    help="Where the report goes.",
)
def demo(users: int, seed: int, out: Path) -> None:
    """Stream a simulated site through local Kafka and Neo4j, and show the answers.

    It starts servers of its own, and never touches those in your settings. On a terminal it keeps
    streaming until Ctrl-C.
    """
    from swaygraph.cli.tour import Demo

    configure_logs("warning")
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):  # the servers must not outlive the demo
        signal.signal(getattr(signal, name), signal.default_int_handler)
    with terminal_executor(ComputeOptions()) as executor:
        Demo(users, seed, out, executor, live=sys.stdin.isatty() and sys.stdout.isatty()).run()


COMMANDS: list[click.Command] = [demo]
