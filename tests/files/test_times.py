"""Times as warehouses and spreadsheets write them. Python's own datetime is the witness."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from swaygraph.core.errors import InputError
from swaygraph.files.options import ReadOptions
from swaygraph.files.tables import read_logins

MOMENT = datetime(2025, 1, 31, 21, 30, 5, tzinfo=UTC)
SPELLINGS = [
    "2025-01-31T21:30:05Z",
    "2025-01-31t21:30:05z",
    "2025-01-31 21:30:05",
    "2025-01-31T21:30:05.000Z",
    "2025-01-31 21:30:05.000000 UTC",  # BigQuery
    "2025-01-31 13:30:05.000 -0800",  # Snowflake
    "2025-01-31 21:30:05.000 Z",
    "2025-01-31 22:30:05+01",  # Postgres
    "2025-01-31 21:30:05.0000000 +00:00",  # SQL Server
    "2025-02-01T03:00:05+05:30",
    "2025-01-31T22:30:05+01:00[Europe/Warsaw]",
    "1/31/2025 9:30:05 PM",  # Excel
    "31/01/2025 21:30:05",
    "31.01.2025, 21:30:05",
    "2025/01/31 21:30:05",
    "31-JAN-25 21:30:05",
    "January 31, 2025 9:30:05 pm",
    "Fri, 31 Jan 2025 21:30:05 GMT",
    "20250131T213005Z",
    "1738359005",
    "1738359005.0",
    "1738359005000",
]


def times_of(values, zone="UTC", **options):
    logins = pl.DataFrame({"time": values}).with_columns(user=pl.lit("ann"))
    return read_logins(logins, ReadOptions(**options), zone).frame["time"].to_list()


@pytest.mark.parametrize("written", [*SPELLINGS, "20250131213005", "1738359005000000", "1738359005000000000"])
def test_each_spelling(written):
    assert times_of([written]) == [MOMENT]


@pytest.mark.parametrize("pattern", ["%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M"])
def test_digits_that_spell_a_date_are_no_epoch(pattern):
    written = MOMENT.strftime(pattern)
    assert times_of([int(written)]) == [datetime.strptime(written, pattern).replace(tzinfo=UTC)]


def test_spellings_may_be_mixed():
    mixed = [written for written in SPELLINGS if not written.startswith("1/31")]
    assert times_of(mixed) == [MOMENT] * len(mixed)


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d %H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%m/%d/%Y %I:%M:%S.%f %p", "%d %b %Y %H:%M:%S.%f%z"],
)
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
def test_random_moments_agree_with_python(pattern, zone):
    draw = random.Random(0)
    start = datetime(2024, 1, 1, tzinfo=ZoneInfo(zone))
    moments = [start + timedelta(seconds=draw.uniform(0, 4e7)) for _ in range(500)]
    written = [moment.strftime(pattern) for moment in moments]
    assert times_of(written, zone) == [moment.astimezone(UTC) for moment in moments]


def test_hours_that_summer_time_skips_or_repeats():
    local = [datetime(2025, 3, 30, 2, 30), datetime(2025, 10, 26, 2, 30)]
    expected = [moment.replace(tzinfo=ZoneInfo("Europe/Warsaw")).astimezone(UTC) for moment in local]
    assert times_of(local, "Europe/Warsaw") == times_of(list(map(str, local)), "Europe/Warsaw") == expected


@pytest.mark.parametrize("day", [date(2025, 1, 31), "2025-01-31", "31 Jan 2025", 20250131])
def test_a_bare_date_is_midnight_in_the_zone(day):
    assert times_of([day], "America/New_York") == [datetime(2025, 1, 31, 5, tzinfo=UTC)]


def test_the_zone_leaves_instants_alone():
    for value in (MOMENT.astimezone(ZoneInfo("Asia/Tokyo")), "2025-01-31T21:30:05Z", 1738359005):
        assert times_of([value], "America/New_York") == [MOMENT]


def test_milliseconds_begin_at_ten_to_the_eleventh():
    assert [time.timestamp() for time in times_of([0, 10**11 - 1, 10**11])] == [0, 10**11 - 1, 10**8]


def test_one_row_far_down_settles_day_and_month():
    assert times_of(["03/04/2025"] * 500 + ["13/04/2025"])[0].month == 4
    assert times_of(["03/04/2025"] * 500 + ["03/13/2025"])[0].month == 3


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2005-04-03"), ("mdy", "2005-03-04"), ("ymd", "2003-04-05")]
)
def test_the_option_settles_them(order, day):
    assert str(times_of(["03/04/05"], date_order=order)[0].date()) == day


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/01/2025", "03/04/2025"], "row 2: time '03/04/2025' is ambiguous. Give --date-order dmy or mdy"),
        (["25-01-03 10:00:00"], "--date-order dmy or ymd"),
        (["13/01/2025", "14/01/2025", "01/15/2025"], "row 3: time '01/15/2025' is not a time"),
        (["13/01/2025", "01/15/2025"], "--date-order"),
        ([45688.5], "--time-format excel or epoch"),
        (["2025-01-31 21:30:05 CST"], "is not a time"),
        (["2025-02-30"], "is not a time"),
        (["2025-01-31 25:00"], "is not a time"),
        (["2025-01-31", "2025"], "row 2: time '2025' is not a time"),
        ([1738359005, 10**18], "row 2: .* is not a time"),
        ([timedelta(days=1)], "Give columns of text, numbers or times"),
    ],
)
def test_nothing_is_guessed(values, message):
    with pytest.raises(InputError, match=message):
        times_of(values)


def test_formats_that_must_be_named():
    assert times_of([45688.5], time_format="excel") == [datetime(2025, 1, 31, 12, tzinfo=UTC)]
    assert times_of([45688], time_format="epoch")[0].timestamp() == 45688
    assert times_of(["31JAN2025:21:30:05"], time_format="%d%b%Y:%H:%M:%S") == [MOMENT]
