"""Tables on stdout; progress and logs on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from swaygraph.cli.flags import Command
from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.core.executors import Executor

if TYPE_CHECKING:
    import polars as pl


def output_flags(command: Command) -> Command:
    """Pass `output` to the command: table, csv or json."""
    for output, help_text in (("json", "Print JSON."), ("csv", "Print CSV.")):
        command = click.option(f"--{output}", "output", flag_value=output, help=help_text)(command)
    return click.option("--table", "output", flag_value="table", default=True, hidden=True)(command)


def print_frame(frame: "pl.DataFrame", output: str = "table") -> None:
    if output == "json":
        click.echo(frame.write_json())
    elif output == "csv":
        from swaygraph.files.writing import safe_csv

        click.echo(safe_csv(frame).write_csv(), nl=False)
    else:
        _print_table(frame)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def terminal_executor(compute: ComputeOptions) -> Iterator[Executor]:
    from swaygraph.cli.compiling import progress_of_kernels

    with progress_of_kernels() as progress, open_executor(compute, progress) as executor:
        yield executor


def configure_logs(level: str = "info") -> None:
    """For people on a terminal, and one JSON object a line elsewhere. No traceback shows local values."""
    import structlog

    render: Any = structlog.processors.JSONRenderer(default=str)
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )


def _print_table(frame: "pl.DataFrame") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name, kind in frame.schema.items():
        table.add_column(Text(name), justify="right" if kind.is_numeric() else "left", overflow="fold")
    for row in frame.iter_rows():
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 400).print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)  # an id must not steer the terminal
