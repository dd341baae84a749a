"""The commands that look after a service: `status`, `doctor` and `forget`."""

import click

from swaygraph.cli.flags import with_options
from swaygraph.cli.output import configure_logs, print_frame, print_json
from swaygraph.connector.options import GraphOptions
from swaygraph.core.errors import Check, InputError, SwaygraphError
from swaygraph.streaming.options import IngestOptions, StoreOptions

_LEAST_MATCHING_SHARE = 0.1  # a few ids may match the wrong key by chance


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_options(options=IngestOptions)
def status(as_json: bool, options: IngestOptions) -> None:
    """Show each topic's counts, lag and clock, and the estimator's last pass."""
    import polars as pl

    from swaygraph.streaming.passes import Passes
    from swaygraph.streaming.status import topic_status
    from swaygraph.streaming.store import Store

    configure_logs()
    topics, store = topic_status(options), Store.existing(options.store)
    last = Passes(store).last() if store else None
    if as_json:
        print_json(topics | {"lastPass": last})
        return
    print_frame(pl.DataFrame([{"topic": topic} | counts for topic, counts in topics.items()]))
    if store is None:
        click.echo(f"\nThere is no store at {options.store.store}. Run ingest, or check SWAYGRAPH_STORE.")
        return
    if last is None:
        click.echo("\nThe estimator has not run yet.")
        return
    links = sum(refitted["links"] for refitted in last.refitted.values())
    edges = sum(last.written[kind] for kind in ("created", "updated", "deleted"))
    click.echo(
        f"\nThe last pass ended at {last.finished_at:%Y-%m-%d %H:%M:%S} UTC. "
        f"In {last.seconds:.1f} s it refitted {links:,} links and wrote {edges:,} edges. "
        f"{last.unmatched_users:,} users with events are not in Neo4j."
    )


@click.command()
@with_options(stream=IngestOptions, options=GraphOptions)
def doctor(stream: IngestOptions, options: GraphOptions) -> None:
    """Check each connection, topic, label, key and index, and name the remedy."""
    from swaygraph.connector.graph import Graph
    from swaygraph.streaming.status import checks, recent_users

    configure_logs()
    findings = checks(stream)
    try:
        with Graph(options) as graph:
            findings += graph.checks()
            if all(finding.ok for finding in findings) and len(users := recent_users(stream)):
                findings.append(_ids_match(graph.matching(users), len(users), users[0], options))
    except SwaygraphError as error:
        findings.append(Check("Neo4j", False, str(error)))
    for name, ok, detail in findings:
        click.echo(f"{click.style('ok  ' if ok else 'FAIL', fg='green' if ok else 'red')}  {name}: {detail}")
    if not all(finding.ok for finding in findings):
        raise SystemExit(1)


def _ids_match(found: int, sampled: int, example: str, options: GraphOptions) -> Check:
    detail = f"{found} of {sampled} users in the latest messages are the {options.key} of a :{options.label}."
    remedy = f" The messages have ids like {example!r}. Set --key to the property that holds them."
    ok = found >= _LEAST_MATCHING_SHARE * sampled
    return Check("ids", ok, detail if ok else detail + remedy)


@click.command()
@click.argument("users", nargs=-1, required=True)
@click.option(
    "--lift", is_flag=True, help="Take these users off the suppression list, so that new events count."
)
@with_options(location=StoreOptions, options=GraphOptions)
def forget(users: tuple[str, ...], lift: bool, location: StoreOptions, options: GraphOptions) -> None:
    """Erase people from the store, the estimates and what swaygraph wrote to Neo4j."""
    import polars as pl

    from swaygraph.destination import open_destination
    from swaygraph.streaming.checkpoint import Checkpoints
    from swaygraph.streaming.store import Store

    configure_logs()
    store, ids = Store.existing(location), pl.Series(users)
    if store is None or not store.is_fed():
        raise InputError(
            f"There is no store at {location.store} that ingest has used, so nothing was changed. "
            "Set SWAYGRAPH_STORE to that of the service."
        )
    if lift:
        store.lift(users)
        click.echo("Their new events count again. What was erased stays erased.")
        return
    found, gone = store.count_events(ids), store.forget(users)
    Checkpoints(store).erase(ids)
    if strangers := sorted(set(users) - found.keys()):
        click.echo(f"The store has no event of {', '.join(map(repr, strangers))}. Check the spelling.")
    click.echo(
        f"Erased {sum(found.values()):,} events from {location.store}, and their links from the estimates. "
        "Their later events are dropped until `forget --lift`.\n"
        f"The last bytes are gone from the store by {gone:%Y-%m-%d %H:%M} UTC if the estimator is running, "
        "and otherwise at its first pass after that."
    )
    try:
        with open_destination(options) as graph:
            removed = graph.publisher.erase(ids)
    except SwaygraphError as error:
        raise SwaygraphError(
            f"Their edges are still in Neo4j. Run this again once it answers. {error}"
        ) from error
    click.echo(f"Removed {removed.edges:,} edges and the properties of {removed.users:,} users from Neo4j.")
    click.echo(
        "Kafka's copy of their messages, their node in Neo4j, and files and reports are yours to delete."
    )


COMMANDS: list[click.Command] = [status, doctor, forget]
