"""Commands that move events through Kafka into the store."""

import click

from swaygraph.cli.flags import logins_flag, traces_flag, with_options
from swaygraph.cli.output import configure_logs, output_flags, print_frame, say
from swaygraph.cli.running import MonitorOptions, running
from swaygraph.core.errors import InputError
from swaygraph.files.options import ReadOptions
from swaygraph.streaming.options import IngestOptions, SendOptions
from swaygraph.streaming.window_options import WindowOptions

_TABLE_ROWS = 50
_TABLE_CHARACTERS = 120


@click.command()
@logins_flag
@traces_flag
@with_options(options=SendOptions, reading=ReadOptions, window=WindowOptions)
def send(
    logins: tuple[str, ...] | None,
    traces: tuple[str, ...] | None,
    options: SendOptions,
    reading: ReadOptions,
    window: WindowOptions,
) -> None:
    """Publish files to the topics, one message a row."""
    from swaygraph.files.tables import read_logins, read_traces
    from swaygraph.streaming.send import before
    from swaygraph.streaming.send import send as send_events

    if not logins and not traces:
        raise click.UsageError("Give --logins, --traces or both.")
    configure_logs()
    files = {"logins": (logins, read_logins), "traces": (traces, read_traces)}
    frames = {
        stream: read(path, reading, window.time_zone).frame for stream, (path, read) in files.items() if path
    }
    if window.until:
        frames = {stream: before(frame, window.until) for stream, frame in frames.items()}
    send_events(options, **frames)
    for stream, frame in frames.items():
        say(f"Sent {frame.height:,} messages to {options.kafka.topics[stream]}.")


@click.command()
@click.option("--until-idle", is_flag=True, help="Stop once no partition has lag.")
@with_options(options=IngestOptions, monitor=MonitorOptions)
def ingest(until_idle: bool, options: IngestOptions, monitor: MonitorOptions) -> None:
    """Consume the topics into the store. Run as many as there are partitions."""
    with running(monitor) as (stop, health):
        from swaygraph.streaming.ingest import ingest as consume

        consume(options, until_idle=until_idle, stop=stop, health=health)


@click.command()
@click.option("--topic", type=click.Choice(["logins", "traces"]), help="Only those of one stream.")
@click.option("--reason", default="", help="Only those whose reason holds this text.")
@click.option("--resend", is_flag=True, help="Send them to their topics again, and take them off the list.")
@output_flags
@with_options(options=IngestOptions)
def rejected(topic: str | None, reason: str, resend: bool, output: str, options: IngestOptions) -> None:
    """List the messages that ingest set aside, or send them again."""
    import polars as pl

    from swaygraph.streaming.rejected import list_rejected, resend_rejected
    from swaygraph.streaming.store import Store

    if (store := Store.existing(options.store)) is None:
        raise InputError(
            f"There is no store at {options.store.store}. Set SWAYGRAPH_STORE to that of ingest."
        )
    rows = list_rejected(store).filter(pl.col("reason").str.contains(reason, literal=True))
    rows = rows.filter(topic=topic) if topic else rows
    if resend:
        say(f"Sent {resend_rejected(options, store, rows):,} of {rows.height:,} rejected messages again.")
    elif output == "table":
        print_frame(rows.tail(_TABLE_ROWS).with_columns(pl.col("message").str.head(_TABLE_CHARACTERS)))
        say(f"{rows.height:,} rejected messages are kept. --json or --csv lists them all, in full.")
    else:
        print_frame(rows.rename({"rejected_at": "rejectedAt"}), output)


COMMANDS: list[click.Command] = [send, ingest, rejected]
