"""The `swaygraph` command."""

import tomllib
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from swaygraph.core.errors import InputError, SwaygraphError
from swaygraph.settings import require_known

_MODULES = (
    "demo",
    "fit",
    "simulate",
    "servers",
    "graph",
    "stream",
    "service",
    "operations",
    "spread",
    "logins",
    "report",
)
_SETTINGS_FILE = Path("swaygraph.toml")


class _Swaygraph(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SwaygraphError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.FileError(
                error.filename, f"{error.strerror}. Check the path and its permissions."
            ) from error


@click.group(
    cls=_Swaygraph, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="swaygraph")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="SWAYGRAPH_CONFIG",
    help="The settings file. By default swaygraph.toml, if there is one.",
)
@click.pass_context
def main(context: click.Context, config: Path | None) -> None:
    """Learn who really influences whom, and keep the answer in Neo4j."""
    if config or _SETTINGS_FILE.exists():
        context.default_map = _defaults(main, _read_settings(config or _SETTINGS_FILE))


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{path}: {error}. Write one setting a line, like label = "User".') from error
    values = {name.replace("-", "_").lower(): value for name, value in written.items()}
    require_known(values, set(_setting_names(main)), str(path))
    return values


def _setting_names(command: click.Command) -> Iterator[str]:
    yield from (flag.name for flag in command.params if flag.envvar and flag.name)
    for child in getattr(command, "commands", {}).values():
        yield from _setting_names(child)


def _defaults(command: click.Command, values: dict[str, Any]) -> dict[str, Any]:
    if isinstance(command, click.Group):
        return values | {name: _defaults(child, values) for name, child in command.commands.items()}
    return values


for _module in _MODULES:
    for _command in import_module(f"swaygraph.cli.{_module}").COMMANDS:
        main.add_command(_command)
