"""The store on a real S3 server: SeaweedFS, on loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from swaygraph.core.errors import UnavailableError
from swaygraph.servers.process import free_ports
from swaygraph.streaming.notes import NOTE, Notes
from swaygraph.streaming.rejected import list_rejected
from swaygraph.streaming.status import checks
from tests.streaming.rig import at, login, trace, wait_until
from tests.streaming.stores import append, cascades

LOOPBACK = "127.0.0.1"
PARTS = ("master", "volume", "filer", "s3")


@pytest.fixture(scope="module")
def s3_variables(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH.")
    folder, key, secret = tmp_path_factory.mktemp("s3"), secrets.token_hex(8), secrets.token_hex(16)
    identity = {
        "name": "test",
        "credentials": [{"accessKey": key, "secretKey": secret}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (folder / "master.toml").write_text("[master.volume_growth]\ncopy_1 = 1\n")  # or the first writes wait
    ports = free_ports([f"{part}.port{grpc}" for part in PARTS for grpc in ("", ".grpc")])
    flags = ports | {"ip": LOOPBACK, "ip.bind": LOOPBACK, "master.telemetry": "false", "s3.port.iceberg": 0}
    flags |= {"dir": ".", "s3.config": "s3.json", "master.volumeSizeLimitMB": 64, "volume.max": 64}
    flags |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stderr=log) as server,
    ):
        try:
            wait_until(lambda: listens(ports["s3.port"]))
            master = f"-master={LOOPBACK}:{ports['master.port']}.{ports['master.port.grpc']}"
            filer = f"-filer={LOOPBACK}:{ports['filer.port']}.{ports['filer.port.grpc']}"
            shell = ["weed", "shell", master, filer]
            subprocess.run(
                shell, input=b"s3.bucket.create -name events\n", cwd=folder, check=True, timeout=60
            )
            yield {
                "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
                "AWS_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
        finally:
            server.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@pytest.fixture
def s3_rig(rig, s3_variables, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    rig.settings["store"] = f"s3://events/{rig.topics['logins']}"
    return rig


def test_rival_consumers_expiry_and_erasure_on_s3(s3_rig):
    rig = s3_rig
    assert all(check.ok for check in checks(rig.options()))
    store = rig.store()
    since = store.snapshot()
    with rig.running(kafka_group=f"rival-of-{store.id}"), rig.running():
        for round_number in range(3):
            rig.produce("traces", [trace(round_number, user, 0) for user in range(20)])
            wait_until(lambda done=round_number: rig.counts("traces")[0] > 20 * done)
    rig.produce("logins", [login("0", 200), *(login("1", day) for day in range(201)), b"garbage"])
    rig.ingest()
    assert store.changes(since, store.snapshot()).traces.height == 60
    store.forget(["0"])
    store.maintain(store.snapshot())
    assert set(rig.daily_logins()) == {("1", at(day).date()) for day in range(200 - 98, 201)}
    assert rig.status("traces")["inWindow"] == 57
    assert list_rejected(store)["message"].to_list() == ["garbage"]


@pytest.fixture
def answers_to_lose(s3_rig, monkeypatch):
    """For each method and status in this list, a request for a commit is served, but answered so."""
    faults, target = [], os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")

    class Relay(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection(target)) as server:
                server.request(self.command, self.path, body, self.headers)
                answer = server.getresponse()
                content = answer.read()
            lose = faults and self.command == faults[0][0] and self.path.endswith(".json")
            self.send_response_only(faults.pop(0)[1] if lose else answer.status)
            for name, value in answer.getheaders():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = relay

    with ThreadingHTTPServer((LOOPBACK, 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.05]).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{LOOPBACK}:{relay.server_port}")
        yield faults
        relay.shutdown()


def test_a_commit_that_lands_but_is_answered_with_an_error_counts_once(s3_rig, answers_to_lose):
    store = s3_rig.store()
    notes = Notes(store.table("passes", {"pass": NOTE}))
    notes.replace({"pass": pl.DataFrame({"json": ["1"]})})
    append(store, "a")
    faults = [("PUT", 500), ("GET", 404)]  # the retry gets 412, and Delta Lake's look at the commit fails
    answers_to_lose += faults
    notes.replace({"pass": pl.DataFrame({"json": ["2"]})})
    answers_to_lose += faults
    append(store, "b")
    notes.table.refresh()
    assert (answers_to_lose, notes.note("pass", int)) == ([], 2)
    assert (cascades(store), s3_rig.counts("traces")) == (["a", "b"], (2, 0, 0))


def test_a_wrong_key_is_named_without_the_key(s3_rig, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(UnavailableError, match="s3://events") as raised:
        s3_rig.store()
    assert "mistyped" not in str(raised.value)
