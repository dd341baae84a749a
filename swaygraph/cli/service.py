"""The commands that run the estimator: `estimate` and `run`."""

from typing import TYPE_CHECKING

import click

from swaygraph.cli.fit import describe_writes
from swaygraph.cli.flags import with_options
from swaygraph.cli.output import configure_logs, print_json, terminal_executor
from swaygraph.cli.running import MonitorOptions, running
from swaygraph.service_options import ServiceOptions
from swaygraph.streaming.options import IngestOptions

if TYPE_CHECKING:
    from swaygraph.streaming.passes import Pass


@click.command()
@click.option("--once", is_flag=True, help="Run one pass and exit.")
@click.option("--full", is_flag=True, help="Start with a full pass, whatever the store remembers.")
@click.option("--dry-run", is_flag=True, help="Run one pass and count what it would write.")
@click.option("--json", "as_json", is_flag=True, help="With --once or --dry-run, print the pass as JSON.")
@with_options(options=ServiceOptions, monitor=MonitorOptions)
def estimate(
    once: bool, full: bool, dry_run: bool, as_json: bool, options: ServiceOptions, monitor: MonitorOptions
) -> None:
    """Keep the influence in Neo4j in step with the store."""
    if not (once or dry_run):
        with running(monitor) as (stop, health):
            from swaygraph.cli.compiling import progress_of_kernels
            from swaygraph.service import Service

            with progress_of_kernels() as progress:
                Service(options, stop, health, full=full).run(progress)
        return
    from swaygraph.service import estimate_once

    configure_logs()
    with terminal_executor(options.compute) as executor:
        finished = estimate_once(options, executor, full=full, dry_run=dry_run)
    if as_json:
        print_json(finished)
    elif finished:
        _describe(finished, "Dry run, not written" if dry_run else "Neo4j")
    else:
        click.echo(f"The store {options.store.store} has no events, so Neo4j is left as it is.")


def _describe(finished: "Pass", heading: str) -> None:
    for basis, refitted in finished.refitted.items():
        kind = "a full pass" if basis in finished.full else "refitted"
        click.echo(f"{basis}: {kind}, {refitted['users']:,} users and {refitted['links']:,} links.")
        click.echo(f"  {finished.verdicts.get(basis, 'The window holds no event.')}")
    if not finished.refitted:
        click.echo("Nothing to refit: the store has no new evidence.")
    unmatched = finished.written["unmatched"] + finished.unmatched_users
    describe_writes(finished.written | {"unmatched": unmatched}, heading)


@click.command()
@with_options(stream=IngestOptions, options=ServiceOptions, monitor=MonitorOptions)
def run(stream: IngestOptions, options: ServiceOptions, monitor: MonitorOptions) -> None:
    """Ingest and estimate together, in one process."""
    with running(monitor) as (stop, health):
        from swaygraph.cli.compiling import progress_of_kernels
        from swaygraph.service import run_together

        with progress_of_kernels() as progress:
            run_together(stream, options, stop, health, progress)


COMMANDS: list[click.Command] = [estimate, run]
