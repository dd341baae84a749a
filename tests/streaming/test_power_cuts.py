"""A store in a folder, of which a power cut keeps only what was flushed."""

import os
import re
import shutil
import stat

import pytest

from swaygraph.core.errors import InputError
from swaygraph.streaming import table
from swaygraph.streaming.journal import CHECKPOINT, ENTRY, LAST_CHECKPOINT
from tests.streaming.stores import append, cascades, open_store


class Killed(Exception):
    pass


class Device:
    """Watches the flushes. Just before each, it keeps a copy of the store as a power cut could leave it."""

    def __init__(self, folder, monkeypatch):
        self.store, self.cuts, self.dies_at = folder / "store", [], None
        self._contents, self._names, self._held = set(), set(), folder / "held"
        self._held.mkdir()
        monkeypatch.setattr(os, "fsync", self._fsync)

    def cut(self, *, keeps_new_names):
        copy = self.store.with_name(f"cut-{len(self.cuts)}")
        self.cuts.append(copy)
        for path in self._files():
            chain = [part for part in (path, *path.parents) if part.is_relative_to(self.store)]
            if keeps_new_names or self._names.issuperset(chain):
                (target := copy / path.relative_to(self.store)).parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(path.read_bytes() if path.stat().st_ino in self._contents else b"")
        return copy

    def _files(self):
        return [path for path in self.store.rglob("*") if path.is_file()]

    def _fsync(self, descriptor):
        flushed = os.fstat(descriptor)
        if stat.S_ISDIR(flushed.st_mode):
            paths = (self.store, *self.store.rglob("*"))
            self._names |= {path for path in paths if path.parent.stat().st_ino == flushed.st_ino}
        elif flushed.st_ino not in self._contents:
            (path,) = (path for path in self._files() if path.stat().st_ino == flushed.st_ino)
            if self.dies_at and path.match(self.dies_at):
                self.dies_at = None
                raise Killed
            self.cut(keeps_new_names=True)
            self._contents.add(flushed.st_ino)
            os.link(path, self._held / str(flushed.st_ino))  # or a later file could get its number


@pytest.fixture
def device(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_COMMITS_A_CHECKPOINT", 3)
    with monkeypatch.context() as watching:
        device = Device(tmp_path, watching)
        device.switch_off = watching.undo
        yield device


def reopened(folder):
    """Its cascades, which must be as many as its ledger has counted, also after a further commit."""
    append(open_store(folder), "~")
    store = open_store(folder)
    assert len(cascades(store)) == store.tables["traces"].refresh().counts.accepted
    return "".join(cascades(store)).removesuffix("~")


def test_a_cut_at_any_flush_keeps_all_that_was_committed(device, no_grace):
    store, promised = open_store(device.store), {}
    store.snapshot()
    store.suppression()
    start = len(device.cuts)
    for done in ("a", "ab", "abc", "abcd"):
        append(store, done[-1])
        if done == "abc":
            store.tidy()
        promised |= {cut: done[:-1] for cut in device.cuts[start:] if cut not in promised}
        promised |= {device.cut(keeps_new_names=names): done for names in (True, False)}
    device.switch_off()
    assert [cut.name for cut, done in promised.items() if not reopened(cut).startswith(done)] == []


@pytest.mark.parametrize("then", ["commits", "reads", "tidies"])
def test_nothing_rests_on_a_commit_whose_writer_died_before_flushing_it(device, no_grace, then):
    store, other = open_store(device.store), open_store(device.store)
    store.tidy()
    cascades(other)
    device.dies_at = "_delta_log/*.json"
    with pytest.raises(Killed):
        append(store, "a")
    start = len(device.cuts)
    {"commits": lambda: append(other, "b"), "reads": other.snapshot, "tidies": other.tidy}[then]()
    device.cut(keeps_new_names=True)
    device.switch_off()
    kept = [reopened(cut) for cut in device.cuts[start:]]
    assert kept == sorted(kept)
    assert kept[-1] == ("ab" if then == "commits" else "a")


@pytest.fixture
def five_commits(tmp_path, monkeypatch):
    """The table, with a checkpoint at the third."""
    monkeypatch.setattr(table, "_COMMITS_A_CHECKPOINT", 3)
    store = open_store(tmp_path)
    for cascade in "abcde":
        append(store, cascade)
    return tmp_path / "traces"


@pytest.mark.parametrize(
    ("paths", "size", "kept"),
    [
        ([ENTRY.format(5)], 0, "abcd"),
        ([ENTRY.format(4), ENTRY.format(5)], 100, "abc"),
        ([CHECKPOINT.format(3)], 100, "abcde"),
        ([LAST_CHECKPOINT], 0, "abcde"),
    ],
)
def test_a_torn_end_of_the_log_is_undone(five_commits, paths, size, kept):
    for path in paths:
        os.truncate(five_commits / path, size)
    assert reopened(five_commits.parent) == kept


def test_a_table_that_was_torn_as_it_began_may_be_deleted(tmp_path):
    open_store(tmp_path).snapshot()
    os.truncate(tmp_path / "traces" / ENTRY.format(0), 0)
    with pytest.raises(InputError, match=r"Delete .*traces, which holds nothing"):
        open_store(tmp_path).snapshot()
    shutil.rmtree(tmp_path / "traces")
    assert reopened(tmp_path) == ""


@pytest.mark.parametrize("pattern", [ENTRY.format(4), "kind=event/*"])
def test_a_hole_that_later_commits_rest_on_is_refused(five_commits, pattern):
    os.truncate(path := next(five_commits.glob(pattern)), 0)
    with pytest.raises(InputError, match=f"{re.escape(str(path))} is cut short at 0 bytes.* backup"):
        cascades(open_store(five_commits.parent))
