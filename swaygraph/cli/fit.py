"""`swaygraph fit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from swaygraph.cli.flags import edges_flag, logins_flag, table_flag, traces_flag, with_options
from swaygraph.cli.output import configure_logs, say, terminal_executor
from swaygraph.compute import ComputeOptions
from swaygraph.connector.options import GraphOptions
from swaygraph.core.errors import InputError
from swaygraph.files.options import ReadOptions
from swaygraph.folders import REPORT, remove_stale, require_room_for_fit
from swaygraph.streaming.estimate_options import EstimateOptions


@click.command()
@edges_flag
@logins_flag
@traces_flag
@table_flag("users", "Traits of users, for the profile regression and targeting table")
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write."
)
@click.option("--all-links", is_flag=True, help="Write every link, with a published column.")
@click.option("--report/--no-report", default=True, help="Write report.html too.")
@click.option("--write", is_flag=True, help="Also publish to Neo4j, in place of what swaygraph wrote there.")
@with_options(estimate=EstimateOptions, read=ReadOptions, compute=ComputeOptions, graph=GraphOptions)
def fit(
    out: Path,
    all_links: bool,
    report: bool,
    write: bool,
    estimate: EstimateOptions,
    read: ReadOptions,
    compute: ComputeOptions,
    graph: GraphOptions,
    **sources: tuple[str, ...] | None,
) -> None:
    """Estimate influence from files, with no server."""
    from swaygraph.api import fit_tables

    configure_logs()
    inputs = [Path(path) for paths in sources.values() for path in paths or ()]
    require_room_for_fit(out, inputs, analyses=bool(sources["users"]))
    out.mkdir(parents=True, exist_ok=True)
    with terminal_executor(compute) as executor, ExitStack() as connections:
        if write:  # first, so that a wrong password does not cost a long fit
            from swaygraph.destination import open_destination

            destination = connections.enter_context(open_destination(graph, executor.progress))
            destination.wait_for_lease()
        result = fit_tables(sources | {"covariates": estimate.covariates}, estimate, read, executor)
        remove_stale(out)
        result.save(out, all_links=all_links)
        describe_run(result.run)
        if report:
            from swaygraph.report.page import write_report

            write_report(result, out / REPORT, executor)
        say(f"Wrote {out}.")
        if write and not result.estimates.fits:
            raise InputError(
                "No window holds an event, so Neo4j is left as it is. Check --until and the times."
            )
        if write:
            describe_writes(
                destination.publish(result.estimates.edges(), result.estimates.users(), result.run)
            )


def describe_run(run: dict[str, Any]) -> None:
    for table, account in run.get("input", {}).items():
        if left_out := ", ".join(f"{rows:,} {reason}" for reason, rows in account["leftOut"].items()):
            say(f"{table}: of {account['rows']:,} rows, left out {left_out}.")
        if unmatched := account.get("unmatchedUsers"):
            say(f"{table}: {unmatched:,} users have events but no link.")
    for basis, topic in (("logins", "logins"), ("cascades", "traces")):
        if basis in run:
            window = run[basis]["window"]
            days = f", {window['firstDay']} to {window['lastDay']}" if "firstDay" in window else ""
            click.echo(f"{basis}: {run[basis]['edges']:,} edges from {window['events']:,} events{days}.")
            click.echo(f"  {run[basis]['verdict']}")
        elif topic in run.get("input", {}):
            click.echo(
                f"{basis}: no edges, as the window holds no event. Check --until and the window's length."
            )


def describe_writes(written: dict[str, int], heading: str = "Neo4j") -> None:
    click.echo(
        f"{heading}: {written['created']:,} edges created, {written['updated']:,} updated, "
        f"{written['deleted']:,} deleted; {written['users']:,} users changed."
    )
    if written["unmatched"]:
        click.echo(f"{written['unmatched']:,} users are unmatched: Neo4j has no node with their id.")


COMMANDS: list[click.Command] = [fit]
