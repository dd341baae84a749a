"""Gives a command the result to work on: a folder that `fit` wrote, or the live estimates."""

from functools import wraps
from pathlib import Path
from typing import Any

import click

from swaygraph.cli.flags import Command, with_options
from swaygraph.streaming.options import StoreOptions


def with_result(command: Command) -> Command:
    @click.option(
        "--from",
        "folder",
        type=click.Path(file_okay=False, path_type=Path),
        help="A folder that `fit` wrote. By default, the live estimates in the store.",
    )
    @with_options(location=StoreOptions)
    @wraps(command)
    def run(folder: Path | None, location: StoreOptions, **arguments: Any) -> None:
        if folder:
            from swaygraph.result import Result

            command(result=Result.load(folder), **arguments)
        else:
            from swaygraph.live import live_result

            command(result=live_result(location), **arguments)

    return run
