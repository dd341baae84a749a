"""Which files a result's folder has. Only those of an earlier run are written over or removed."""

from collections.abc import Iterable
from pathlib import Path

from swaygraph.core.errors import InputError

STATE, REPORT, RUN = "estimates", "report.html", "run.json"
_TABLES = ("influences", "users")
_ANALYSES = ("models", "egos", "baseline", "targeting", "profile")


def holds_result(folder: str | Path) -> bool:
    return Path(folder, STATE, "manifest.json").exists()


def require_room(folder: Path, analyses: Iterable[str]) -> None:
    """The user's own data may well be called users.csv."""
    require_room_for_analyses(folder, analyses)
    if not holds_result(folder):
        require_absent([*_files(folder, _TABLES), folder / RUN])


def require_room_for_analyses(folder: Path, analyses: Iterable[str]) -> None:
    earlier = _earlier_analyses(folder)
    require_absent(file for file in _files(folder, analyses) if file not in earlier)


def require_room_for_fit(folder: Path, inputs: Iterable[Path], *, analyses: bool) -> None:
    """The same before a long fit, whose report and inputs count too."""
    require_room(folder, _ANALYSES if analyses else ())
    require_absent([] if holds_result(folder) else [folder / REPORT])
    ours = {file.resolve() for file in _files(folder, _TABLES) + _earlier_analyses(folder)}
    require_absent(path for path in inputs if path.resolve() in ours)


def remove_stale(folder: Path) -> None:
    """An earlier run's report and analyses would pass for those of the next."""
    if holds_result(folder):
        for file in (*_earlier_analyses(folder), folder / REPORT):
            file.unlink(missing_ok=True)


def require_absent(files: Iterable[Path]) -> None:
    for file in filter(Path.exists, files):
        raise InputError(
            f"{file} would be overwritten, and may be your own. Move it, or give another folder."
        )


def _earlier_analyses(folder: Path) -> list[Path]:
    """Ours come in both formats and beside `models`. A lone baseline.csv is the user's."""
    whole = [table for table in _ANALYSES if all(map(Path.exists, _files(folder, [table])))]
    return _files(folder, whole if "models" in whole else ())


def _files(folder: Path, tables: Iterable[str]) -> list[Path]:
    return [folder / f"{table}.{suffix}" for table in tables for suffix in ("parquet", "csv")]
