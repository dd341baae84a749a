"""Parquet, JSON, workbooks, frames and graphs, and the smaller tables."""

import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt
from deltalake import DeltaTable

from swaygraph.core.errors import InputError
from swaygraph.files.options import ReadOptions
from swaygraph.files.tables import (
    read_covariates,
    read_edges,
    read_links,
    read_logins,
    read_traces,
    read_traits,
)

NOON = datetime(2025, 1, 31, 12, tzinfo=UTC)
BIG = 2**53 + 1


@pytest.mark.parametrize(
    ("ids", "text", "kind"),
    [
        (pl.Series([BIG]), str(BIG), pl.Int64),
        (pl.Series([2**64 - 1], dtype=pl.UInt64), str(2**64 - 1), pl.UInt64),
        (pl.Series([Decimal(BIG)]), str(BIG), pl.Decimal(38, 0)),
        (pl.Series([" 007 "]), " 007 ", pl.String),
        (pl.Series(["NA"], dtype=pl.Categorical), "NA", pl.Categorical),
        (pl.Series([12.0]), "12", pl.Int64),
        (pl.Series([uuid.UUID(int=BIG).bytes]), str(uuid.UUID(int=BIG)), pl.String),
    ],
)
def test_parquet_ids_stay_exact_and_keep_their_type(tmp_path, ids, text, kind):
    pl.DataFrame({"USER": ids, "TIME": [NOON]}).write_parquet(tmp_path / "log[1].bin")
    table = read_logins(tmp_path / "log[1].bin")
    assert (table.frame.rows(), table.id_type) == ([(text, NOON, 1)], kind)


def test_a_float_too_large_to_be_exact_is_refused():
    with pytest.raises(InputError, match=r"row 2: source .* may have lost digits"):
        read_edges(pd.DataFrame({"source": [None, BIG], "target": [1, 2]}))


def test_parquet_parts_take_columns_from_their_folders(tmp_path, saved):
    for day in (1, 2):
        saved("checksum", f"log/time=2025-01-0{day}/.part-0.crc")
        pl.DataFrame({"user": [day]}).write_parquet(tmp_path / f"log/time=2025-01-0{day}/part-0.parquet")
    assert [(user, time.day) for user, time, _ in read_logins(tmp_path / "log").frame.rows()] == [
        ("1", 1),
        ("2", 2),
    ]


def test_rows_deleted_from_a_delta_table_stay_deleted(tmp_path):
    pl.DataFrame({"source": [1, 2], "target": [3, 4]}).write_delta(tmp_path / "edges")
    DeltaTable(tmp_path / "edges").delete("source = 1")
    assert read_edges(tmp_path / "edges").frame.rows() == [("2", "4")]


def json_lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


@pytest.mark.parametrize("write", [json_lines, lambda objects: json.dumps(objects, indent=2)])
def test_json_may_change_its_types_and_fields_far_down(saved, write):
    late = [
        {"user": "42", "time": "2025-01-31T12:00:00Z", "count": 3},
        {"user": "007", "time": 1738324800000},
    ]
    table = read_logins(saved(write([{"user": 42, "time": 1738324800}] * 1500 + late), "log.json"))
    assert table.frame.tail(3).rows() == [("42", NOON, 1), ("42", NOON, 3), ("007", NOON, 1)]
    assert table.id_type == pl.String


def test_json_integers_and_nested_fields(saved):
    path = saved(json_lines([{"actor": {"id": BIG}, "time": 1738324800, "tags": [1]}]))
    table = read_logins(path, ReadOptions(columns="user=actor.id"))
    assert (table.frame.rows(), table.id_type) == ([(str(BIG), NOON, 1)], pl.Int64)
    with pytest.raises(InputError, match=r"Its columns are 'actor\.user'"):
        read_logins(saved('{"actor": {"user": 1}, "time": 0}'))


def test_narrow_integers():
    frame = pl.DataFrame({"user": 1, "time": 1738324800, "count": 3}).cast(
        {"time": pl.UInt32, "count": pl.UInt8}
    )
    assert read_logins(frame).frame.rows() == [("1", NOON, 3)]


def test_a_broken_json_line_is_named_or_skipped(saved):
    path = saved(json_lines([{"user": 1, "time": 0}] * 1500) + '{"user": 2, "ti')
    with pytest.raises(InputError, match="line 1501"):
        read_logins(path)
    table = read_logins(path, ReadOptions(skip_bad_rows=True))
    assert (table.frame.height, table.dropped) == (1500, {"unreadable JSON": 1})


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbook_with_a_sheet_for_each_table(tmp_path):
    noon = NOON.replace(tzinfo=None)
    logins = [[], ["Log-ins"], ["User", "Time"], ["007", noon], [], [123456789012345, noon], ["NA", noon]]
    path = workbook(tmp_path / "site.xlsx", Notes=[], Friends=[["source", "target"], [1, 2]], Visits=logins)
    assert read_edges(path).frame.rows() == [("1", "2")]
    assert read_logins(path).frame.rows() == [("007", NOON, 1), ("123456789012345", NOON, 1), ("NA", NOON, 1)]
    with pytest.raises(InputError, match="sheet 'Visits', row 8: time 'soon'"):
        read_logins(workbook(path, Visits=[*logins, ["bob", "soon"]]))


def test_of_two_fitting_sheets_one_must_be_chosen(tmp_path):
    path = workbook(
        tmp_path / "site.xlsx", May=[["source", "target"], [1, 2]], June=[["source", "target"], [3, 4]]
    )
    with pytest.raises(InputError, match="--sheet"):
        read_edges(path)
    for sheet in ("June", "logins=May, edges=June"):
        assert read_edges(path, ReadOptions(sheet=sheet)).frame.rows() == [("3", "4")]


def test_old_excel_and_open_document_workbooks(tmp_path):
    rows = [("user", "time"), ("007", datetime(2025, 1, 31, 21, 30)), (12, datetime(2025, 2, 1))]
    pd.DataFrame(rows).to_excel(tmp_path / "logins.ods", header=False, index=False)
    book = xlwt.Workbook()
    sheet = book.add_sheet("Visits")
    for number, (user, time) in enumerate(rows):
        sheet.write(number, 0, user)
        sheet.write(number, 1, time, xlwt.easyxf(num_format_str="DD/MM/YY hh:mm"))
    book.save(tmp_path / "logins.xls")
    for name in ("logins.ods", "logins.xls"):
        assert read_logins(tmp_path / name).frame.rows() == [
            (str(user), time.replace(tzinfo=UTC), 1) for user, time in rows[1:]
        ]


def test_an_encoding_may_concern_one_table(saved):
    options = ReadOptions(encoding="edges=cp1250")
    edges, logins = saved("source,target\nŁoś,a\n".encode("cp1250")), saved("user,time\nŁoś,0\n", "logins")
    assert (
        read_edges(edges, options).frame["source"][0]
        == read_logins(logins, options).frame["user"][0]
        == "Łoś"
    )


@pytest.mark.parametrize(
    ("users", "kind"),
    [
        (pd.Series(["4", "2", None]), pl.String),
        (pd.Series([4, "2", np.nan], dtype=object), pl.String),
        (pd.Series([4, 2, None], dtype="Int32"), pl.Int32),
        (pd.Series([4, 2, None]), pl.Int64),
        (pd.Series([4, 2, None], dtype="category"), pl.Int64),
    ],
)
def test_pandas(users, kind):
    frame = pd.DataFrame({"user": users, "time": pd.Timestamp(NOON).tz_convert("+05:30"), 0: object()})
    table = read_logins(frame.set_index("time"))
    assert (table.id_type, table.dropped) == (kind, {"no user": 1})
    assert table.frame.rows() == [("4", NOON, 1), ("2", NOON, 1)]


def test_an_undirected_graph_gives_both_directions_and_keeps_lone_nodes():
    graph = nx.Graph([(np.int64(1), 2, {"p": 0.5})])
    graph.add_node(3)
    table = read_links(graph, ReadOptions(columns="weight=p"))
    assert (table.frame.rows(), table.id_type) == (
        [("1", "2", 0.5), ("2", "1", 0.5), ("3", "3", 0)],
        pl.Int64,
    )
    assert read_edges(nx.DiGraph([("a", (0, 1), {"group": 7})])).frame.rows() == [("a", "(0, 1)", "7")]
    with pytest.raises(InputError, match="no column 'weight'"):
        read_links(graph)


def test_traces_have_steps_or_times(saved):
    both = saved("cascade,user,time,step\nc,ann,2025-01-31T12:00:00Z,0\n")
    assert read_traces(both).frame.rows() == [("c", "ann", 0)]
    assert read_traces(both, ReadOptions(columns="traces.time=time")).frame.rows() == [("c", "ann", NOON)]


def test_weights_with_decimal_commas(saved):
    assert read_links(saved("source;target;weight\na;b;0,125\n")).frame.rows() == [("a", "b", 0.125)]


def test_traits_become_numbers_where_they_are_numbers(saved):
    text = "User,age,zip,country\n007,31,01234,NA\n7,n/a,90210,PL\n7,n/a,90210,PL\n"
    assert read_traits(saved(text)).frame.rows() == [("007", 31, "01234", "NA"), ("7", None, "90210", "PL")]
    with pytest.raises(InputError, match="line 5: user '7' came before"):
        read_traits(saved(text + "7,40,90210,PL\n"))


def test_covariates_keep_their_dates_in_any_zone(saved):
    path = saved("Day,spend,holiday,note\n2025-01-31,1.5,TRUE,launch\n2025-02-01,0,false,\n")
    assert read_covariates(path, time_zone="Asia/Tokyo").frame.to_dict(as_series=False) == {
        "day": [date(2025, 1, 31), date(2025, 2, 1)],
        "spend": [1.5, 0],
        "holiday": [1, 0],
    }
