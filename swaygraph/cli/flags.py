"""Gives a command one flag for each setting of its options classes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, get_args, get_origin

import click

from swaygraph.settings import Setting, build, settings_of

Command = Callable[..., None]


def with_options(**classes: type) -> Callable[[Command], Command]:
    """Pass each keyword to the command as an object of its options class.

    A value comes from its flag, then from the environment, then from swaygraph.toml.
    """
    settings = {setting.name: setting for options in classes.values() for setting in settings_of(options)}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in settings}
            command(**arguments, **{name: build(options, values) for name, options in classes.items()})

        flagged: Command = run
        for setting in reversed(settings.values()):
            flagged = _flag(setting)(flagged)
        return flagged

    return decorate


def table_flag(name: str, columns: str, *, required: bool = False) -> Callable[[Command], Command]:
    """Pass the paths of one table's files, or None."""
    return click.option(
        f"--{name}",
        required=required,
        multiple=True,
        metavar="FILE",
        callback=lambda _context, _flag, paths: paths or None,
        help=f"{columns}. Repeat it, or quote a pattern, for several files.",
    )


edges_flag = table_flag("edges", "Friendships: source, target", required=True)
logins_flag = table_flag("logins", "Log-ins: user, time, and perhaps count")
traces_flag = table_flag("traces", "Cascades: cascade, user, and time or step")


def _flag(setting: Setting) -> Callable[[Command], Command]:
    flag = "--" + setting.name.replace("_", "-")
    kind, repeated = setting.kind, get_origin(setting.kind) is tuple
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    elif kind not in (bool, int, float):
        kind = str
    return click.option(
        f"{flag}/--no-{flag[2:]}" if setting.default is True else flag,
        setting.name,
        type=kind,
        is_flag=kind is bool or None,
        multiple=repeated,
        default=setting.default,
        show_default=bool(setting.default),
        envvar=setting.variable,
        help=setting.help,
        hidden=setting.secret,  # other users of a machine can read a command line
    )
