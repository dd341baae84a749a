"""Reads a column of times, however it is written. Day and month are never guessed."""

from datetime import timedelta

import polars as pl

from swaygraph.files.options import ReadOptions
from swaygraph.files.sheet import Sheet
from swaygraph.files.values import as_numbers, is_blank
from swaygraph.streaming.epochs import MICROSECONDS_FROM, MILLISECONDS_FROM, NANOSECONDS_FROM
from swaygraph.streaming.schemas import TIME

_SAMPLE = 100
_MICROSECONDS_A_DAY = 86_400 * 10**6
_EXCEL_DAY_OF_1970 = 25_569
_EXCEL_DAYS_OF_1982_TO_2064 = (30_000, 60_000)
_COMPACT_1990_TO_2100 = (1990 * 10**10, 2100 * 10**10)

# Polars reads a fixed pattern ten times faster than `_PARTS`, which takes the rows that these leave.
_FIXED_PATTERNS = [
    f"%Y-%m-%d{gap}%H:%M:%S{fraction}{zone}"
    for fraction in ("", ".%3f", ".%6f", "%.f")
    for zone in ("Z", "", " UTC", "%#z")
    for gap in "T "
]
_PARTS = (
    r"(?i)^\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?(?P<day>.+?)"
    r"(?:(?:T|,?\s+)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>(?:[0-5][0-9]|60)(?:[.,][0-9]+)?))?\s*(?P<half>[ap]m)?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>[01]?[0-9]):?(?P<minutes>[0-5][0-9])?)?"
    r"(?:\[[\w/+-]+\])?)?\s*$"
)
_COMPACT_CLOCK = r"(T[0-9]{2})([0-9]{2})([0-9]{2})"
_RECENT_EPOCH = r"^[0-9]{9,13}(\.[0-9]+)?$"
_PLAIN_DAYS = {
    r"^\d{4} \d\d? \d\d?$": "%Y %m %d",
    r"^\d{8}$": "%Y%m%d",
    r"^\d\d? [A-Za-z]+ \d{4}$": "%d %B %Y",
    r"^\d\d? [A-Za-z]+ \d\d$": "%d %B %y",
    r"^[A-Za-z]+ \d\d? \d{4}$": "%B %d %Y",
}
_LONG, _SHORT = r"^\d\d? \d\d? \d{4}$", r"^\d\d? \d\d? \d\d$"
_ORDERED_DAYS = {
    "dmy": {_LONG: "%d %m %Y", _SHORT: "%d %m %y"},
    "mdy": {_LONG: "%m %d %Y", _SHORT: "%m %d %y"},
    "ymd": {_SHORT: "%y %m %d"},
}


def read_times(sheet: Sheet, name: str, options: ReadOptions, zone: str) -> pl.Series:
    """Instants in UTC. Times written without a zone are in `zone`. Rows with no time are dropped."""
    cells = sheet.column(name)
    if cells.dtype in (pl.Datetime, pl.Date):
        times = _in_utc(cells.cast(pl.Datetime("us")) if cells.dtype == pl.Date else cells, zone)
    elif options.time_format not in (None, "epoch", "excel"):
        written = cells.cast(pl.String).str.to_datetime(options.time_format, time_unit="us", strict=False)
        times = _in_utc(written, zone)
    elif _holds_numbers(cells):
        times = _from_numbers(sheet, name, options.time_format, zone)
    else:
        times = _from_fixed_pattern(cells.cast(pl.String, strict=False), zone)
    if times.null_count() > cells.null_count() and not cells.dtype.is_numeric():
        times = _with_other_spellings(sheet, name, times, options, zone)
    if times.has_nulls():
        sheet.drop(is_blank(cells), f"no {name}")
        problem = "is not a time. Use ISO 8601, like 2025-04-03T09:30:00Z, or give --time-format."
        sheet.refuse(times.is_null(), name, problem)
    return times


def _in_utc(times: pl.Series, zone: str) -> pl.Series:
    """Of an hour that comes twice the first is meant. In a skipped hour, the clock was not yet moved."""
    times = times.dt.cast_time_unit("us")
    if getattr(times.dtype, "time_zone", None) is not None or zone == "UTC":
        return times.to_physical().cast(TIME)
    placed = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if placed.null_count() > times.null_count():
        later = (times + timedelta(hours=1)).dt.replace_time_zone(
            zone, ambiguous="earliest", non_existent="null"
        )
        placed = placed.fill_null(later)
    return placed.dt.convert_time_zone("UTC")


def _holds_numbers(cells: pl.Series) -> bool:
    sample = cells.head(_SAMPLE)
    return cells.dtype.is_numeric() or 2 * as_numbers(sample).count() > sample.count()


def _from_numbers(sheet: Sheet, name: str, time_format: str | None, zone: str) -> pl.Series:
    cells = sheet.column(name)
    numbers = cells if cells.dtype == pl.Int64 else as_numbers(cells)
    if time_format == "excel":
        milliseconds = ((numbers - _EXCEL_DAY_OF_1970) * 86_400_000).round().cast(pl.Int64, strict=False)
        return _in_utc(milliseconds.cast(pl.Datetime("ms")), zone)
    if time_format is None and numbers.count():
        if numbers.is_between(*_EXCEL_DAYS_OF_1982_TO_2064).all():
            problem = (
                "could be a spreadsheet's day number or epoch seconds. Give --time-format excel or epoch."
            )
            raise sheet.error(numbers.is_not_null(), name, problem)
        if (times := _from_compact(numbers)) is not None:
            return _in_utc(times, zone)
    return _from_epoch(numbers)


def _from_compact(numbers: pl.Series) -> pl.Series | None:
    """A date in digits, perhaps with its hour, minute and second, if the whole column can be read so."""
    earliest, latest = _COMPACT_1990_TO_2100
    for scale in (1, 10**2, 10**4, 10**6):
        if numbers.is_between(earliest // scale, latest // scale).all():
            digits = (numbers.cast(pl.Int64) * scale).cast(pl.String)
            times = digits.str.to_datetime("%Y%m%d%H%M%S", strict=False)
            return times if times.count() == numbers.count() else None
    return None


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Seconds, or milliseconds from 10^11 up. Finer units count only if the whole column has them."""
    number = pl.first()
    if numbers.count() and (numbers >= MICROSECONDS_FROM).all():
        microseconds = pl.when(number >= NANOSECONDS_FROM).then(number // 1000).otherwise(number)
    else:
        scale = pl.when(number >= MILLISECONDS_FROM).then(10**3).otherwise(10**6)
        microseconds = pl.when(number.is_between(-(10**9), MICROSECONDS_FROM)).then(number * scale)
    return numbers.to_frame().select(microseconds.round().cast(pl.Int64, strict=False).cast(TIME)).to_series()


def _from_fixed_pattern(cells: pl.Series, zone: str) -> pl.Series:
    sample = cells.head(_SAMPLE)
    pattern = max(_FIXED_PATTERNS, key=lambda pattern: _parsed(sample, pattern).count())
    return _in_utc(_parsed(cells, pattern), "UTC" if pattern.endswith(("Z", "UTC")) else zone)


def _parsed(cells: pl.Series, pattern: str) -> pl.Series:
    text = pl.first()
    time = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    has_full_year = time.to_physical() > -100_000 * _MICROSECONDS_A_DAY  # %Y also takes 25-01-03
    return cells.to_frame().lazy().select(pl.when(has_full_year).then(time)).collect().to_series()


def _with_other_spellings(
    sheet: Sheet, name: str, times: pl.Series, options: ReadOptions, zone: str
) -> pl.Series:
    cells = sheet.column(name).cast(pl.String, strict=False)
    left = (times.is_null() & cells.is_not_null()).arg_true()
    texts = cells.gather(left).str.replace(_COMPACT_CLOCK, "$1:$2:$3")
    parts = texts.to_frame().lazy().select(pl.first().str.extract_groups(_PARTS).struct.unnest()).collect()
    days = _days(sheet, name, parts["day"], left, options.date_order)
    clock = parts.select(days=days, time=_time_of_day(), offset=_offset())
    local = clock["days"].cast(pl.Datetime("us")) + clock["time"]
    found = _in_utc(local - clock["offset"], "UTC").fill_null(_in_utc(local, zone))
    epoch = texts.str.extract(_RECENT_EPOCH, 0).cast(pl.Float64)
    return times.scatter(left, found.fill_null(_from_epoch(epoch)))


def _time_of_day() -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Int64).fill_null(0), pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null() & (hour <= 24))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "pm").cast(pl.Int64))
    )
    seconds = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    minutes = pl.col("minute").cast(pl.Int64).fill_null(0)
    return pl.duration(
        hours=hour, minutes=minutes, microseconds=(seconds * 1e9).round().cast(pl.Int64) // 1000
    )


def _offset() -> pl.Expr:
    """Null where no zone is written."""
    minutes = pl.col("hours").cast(pl.Int64) * 60 + pl.col("minutes").cast(pl.Int64).fill_null(0)
    signed = pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes)
    return pl.duration(minutes=pl.coalesce(signed, pl.when(pl.col("utc").is_not_null()).then(0)))


def _days(sheet: Sheet, name: str, written: pl.Series, rows: pl.Series, order: str | None) -> pl.Series:
    """The date of each of these rows, in the one order of day and month that reads the most of them."""
    spellings = written.unique().drop_nulls()
    words = spellings.str.replace_all(r"[-/.,\s]+", " ").str.strip_chars()
    orders = [order] if order else list(_ORDERED_DAYS)
    readings = {each: _dates(words, _PLAIN_DAYS | _ORDERED_DAYS[each]) for each in orders}
    best = max(readings.values(), key=pl.Series.count)
    rivals = {each: dates for each, dates in readings.items() if dates.count() == best.count()}
    for dates in rivals.values():
        if not dates.equals(best):
            unclear = written.is_in(spellings.filter(dates.ne_missing(best)).implode())
            at = pl.repeat(False, sheet.cells.height, eager=True).scatter(rows, unclear)
            raise sheet.error(
                at, name, f"is ambiguous. Give --date-order {' or '.join(rivals)}, or use ISO 8601."
            )
    return written.replace_strict(spellings, best, default=None, return_dtype=pl.Date)


def _dates(words: pl.Series, patterns: dict[str, str]) -> pl.Series:
    text = pl.first()
    readings = (
        pl.when(text.str.contains(shape)).then(text.str.to_date(pattern, strict=False))
        for shape, pattern in patterns.items()
    )
    return words.to_frame().select(pl.coalesce(readings)).to_series()
