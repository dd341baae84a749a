"""A text file, however it was saved, gives the clean file's rows or a message that names the cause."""

import bz2
import gzip
import lzma
import os
import zipfile

import pytest
import zstandard
from structlog.testing import capture_logs

from swaygraph.core.errors import InputError
from swaygraph.files.options import ReadOptions
from swaygraph.files.tables import read_edges, read_logins, read_traces

PAIRS = [("007", "7"), ("NA", "null"), ("9007199254740993", "Zoë Müller"), ("#tag", "1e3")]
CLEAN = "source,target\n" + "".join(f"{source},{target}\n" for source, target in PAIRS)


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SPELLINGS = {
    "clean": CLEAN,
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ", " ; ")},
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n")},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")},
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode("cp1252")),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": zstandard.compress(CLEAN.encode()),
    "title": "Friends by source and target\nExported 2025-01-03, 09:30\n,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case": CLEAN.replace("source,target", " SOURCE ,Target "),
    "header as a comment": "# " + CLEAN,
    "rule under the header": CLEAN.replace("target\n", "target\n------,------\n"),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quotes and spaces": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "single quotes": each_line(lambda line: "'" + line.replace(",", "','") + "'"),
    "zeros kept for Excel": CLEAN.replace("007,", '="007",'),
    "comment": CLEAN + "# checked, twice\n",
    "more columns": each_line(lambda line: f'note,{line},"a, b"'),
    "inch marks": CLEAN.replace(",", "\t").replace("\n", '\t5" disk\n'),
    "trailing separator": each_line(lambda line: line + ",") + ",,\n  \n",
    "total": CLEAN + "Total,4\n",
    "no last line end": CLEAN.rstrip(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_rows(saved, spelling):
    assert read_edges(saved(SPELLINGS[spelling])).frame.rows() == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "# Directed graph: by source and target\n# FromNodeId\tToNodeId\n1\t2\n# part two\n30\t4\n",
        "% sym unweighted\n% 2 4 4\n1 2 1\t1262454010\n30 4 1\t1262454011\n",
        "  1   2\n 30   4\n",
        "1,2\n30,4\n",
        "source target\n1 2\n30 4\n",
        " source | target \n--------+--------\n      1 |      2\n     30 |      4\n(2 rows)\n",
    ],
)
def test_edge_lists_and_terminal_output(saved, text):
    assert read_edges(saved(text, "graph.txt")).frame.rows() == [("1", "2"), ("30", "4")]


def test_a_first_row_of_names_is_data_only_if_they_come_again(saved):
    assert read_edges(saved("ann bob\nbob cy\n")).frame.height == 2
    with pytest.raises(InputError, match=r"columns are 'from', 'to'.*--columns source=NAME,target=NAME"):
        read_edges(saved("from,to\nann,bob\nbob,cy\n"))


def test_one_mapping_serves_several_tables(saved):
    mail = saved("Sender;Recipient;Event Date\n17;37;2010-01-02 17:40:10\n")
    options = ReadOptions(columns=("source=Sender,target=recipient", "user=Sender", "time=event_date"))
    assert read_edges(mail, options).frame.rows() == [("17", "37")]
    assert read_logins(mail, options).frame["user"].to_list() == ["17"]
    assert read_traces(saved("cascade,user,step\nc,ann,0\n"), options).frame.rows() == [("c", "ann", 0)]


def test_positions_stand_for_a_missing_header(saved):
    options = ReadOptions(columns={"user": "2", "time": "1"})
    assert read_logins(saved("2025-01-03,ann\n2025-01-04,bob\n"), options).frame["user"].to_list() == [
        "ann",
        "bob",
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("count=visits", "no column 'visits'"),
        ("logins.user=uid", "no column 'uid'"),
        ("usr=a", "Our names are"),
    ],
)
def test_a_mistyped_mapping_is_not_ignored(saved, columns, message):
    with pytest.raises(InputError, match=message):
        read_logins(saved("user,time,n\nann,2025-01-03,4\n"), ReadOptions(columns=columns))


@pytest.mark.parametrize("written", ["100000.0", "1e+05", "1.00E+05", '"100,000"', "100\u00a0000"])
def test_integer_ids_survive_number_formats(saved, written):
    assert read_edges(saved(f"source,target\n1,{written}\n")).frame.rows() == [("1", "100000")]


def test_among_other_ids_such_spellings_are_ids(saved):
    assert read_edges(saved("source,target\n007,7.0\n7,1e+05\n")).frame.rows() == [
        ("007", "7.0"),
        ("7", "1e+05"),
    ]


def test_somebody_may_be_called_total(saved):
    assert read_edges(saved("source,target\nann,Total\nTotal,bob\n")).frame.height == 2


def test_an_accent_far_down_a_windows_file(saved):
    text = "source,target\n" + "ann,bob\n" * 50_000 + "José,Søren\n"
    with capture_logs() as logs:
        assert read_edges(saved(text.encode("cp1252"))).frame.row(-1) == ("José", "Søren")
    assert logs[0]["example"] == "José"


@pytest.mark.parametrize(
    ("name", "encoding", "given"),
    [("Анна Петрова", "cp1251", None), ("さくら たなか", "cp932", None), ("Łukasz", "cp1250", "cp1250")],
)
def test_other_code_pages(saved, name, encoding, given):
    path = saved(f"source,target\n{name},bob\n".encode(encoding))
    assert read_edges(path, ReadOptions(encoding=given)).frame.rows() == [(name, "bob")]


def test_every_row_left_out_is_counted(saved):
    text = "user,time\nann,2025-01-03\n\n,2025-01-03\nbob,\nuser,time\ncy,NULL\ndi,soon\nann,2025-01-03\n"
    with capture_logs() as logs:
        table = read_logins(saved(text), ReadOptions(skip_bad_rows=True))
    assert table.frame["user"].to_list() == ["ann", "ann"]
    assert table.dropped == {
        "repeated header": 1,
        "empty row": 1,
        "no user": 1,
        "no time": 2,
        "unreadable time": 1,
    }
    assert logs[-1]["first"].endswith("table.csv line 8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nuser,time\nann,2025-01-03\n\nbob,soon\n", "line 6: time 'soon' is not a time"),
        ("user,time,count\nann,2025-01-03,-1\n", "line 2: count '-1' must be a whole number"),
        ("user,time,count\nann,2025-01-03,1.5\n", "line 2: count '1.5' must be a whole number"),
        ('user,time,count\nann,2025-01-03,"1,200"\n', "line 2: count '1,200' is not a number"),
        ("time,user\n2025-01-03,Lee, Ann\n", "line 2: time '2025-01-03' is in a row with more fields"),
        ('user,time\nann,2025-01-03\n"bob,2025-01-03\ncy,2025-01-03\n', "line 3: .*stray quotation mark"),
        ("user,time\n1.23457E+15,2025-01-03\n", r"line 2: user '1.23457E\+15' has lost digits"),
        ("user,time,user\na,2025-01-03,b\n", "2 columns named 'user'"),
        ("user,time\nann,\n", r"no usable row: no time \(1\)"),
        ("", "is empty"),
        # The content names the test, and every process must collect the same names.
        (gzip.compress(b"user,time\n" * 100, mtime=0)[:-12], "cannot be read"),
        (zstandard.compress(b"user,time\n" * 100)[:-4] + b"oops" * 9, "cannot be read"),
        (b"PAR1 cut short", "cannot be read"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x81\x8d", "table.csv"),
    ],
)
def test_a_fault_is_named_with_its_line_and_value(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_logins(saved(content))


def test_a_header_alone_is_an_empty_table(saved):
    clean = read_logins(saved("user,time\nann,2025-01-03\n")).frame
    assert read_logins(saved("user,time\n")).frame.equals(clean.clear())


def test_shards_in_a_folder_a_pattern_or_an_archive(saved, tmp_path):
    shards = {"part-0.csv": "source,target\na,b\n", "part-1.csv": "target;source\nd;c\n", "_SUCCESS": ""}
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, text in shards.items():
            saved(text, f"export/{name}")
            archive.writestr(name, text)
    for source in ("export", "export/part-*.csv", "export.zip"):
        assert read_edges(tmp_path / source).frame.rows() == [("a", "b"), ("c", "d")]
    with pytest.raises(InputError, match="There is no file at"):
        read_edges(tmp_path / "absent.csv")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs pipes that have paths")  # noqa: PTH112
def test_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, CLEAN.encode())
    os.close(writing)
    assert read_edges(f"/dev/fd/{reading}").frame.rows() == PAIRS
    os.close(reading)
