"""The health of a running service, and the endpoint that serves it beside Prometheus metrics."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

import msgspec
from prometheus_client import MetricsHandler

from swaygraph.core.errors import InputError


class Health:
    """Each part reports as it goes. A part fails when it says so, or when it falls silent."""

    def __init__(self, silence_seconds: float = 300) -> None:
        self._silence_seconds = silence_seconds
        self._reports: dict[str, tuple[float, str | None]] = {}

    def ok(self, part: str) -> None:
        self._reports[part] = time.monotonic(), None

    def fail(self, part: str, why: str) -> None:
        self._reports[part] = time.monotonic(), why

    def problems(self) -> dict[str, str]:
        problems = {}
        for part, (reported, why) in self._reports.copy().items():
            silence = time.monotonic() - reported
            if why or silence > self._silence_seconds:
                problems[part] = why or f"No progress for {silence:.0f} s."
        return problems


@contextmanager
def serving(health: Health, host: str, port: int) -> Iterator[int]:
    """Serve /health and /metrics, and yield the port."""

    class Handler(MetricsHandler):
        def do_GET(self) -> None:
            if self.path != "/health":
                super().do_GET()
                return
            problems = health.problems()
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(msgspec.json.encode({"healthy": not problems, "problems": problems}))

        def log_message(self, format: str, *args: Any) -> None:
            """Scrapes are not worth a log line."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise InputError(
            f"Cannot serve metrics on {host}:{port}: {error}. Set another metrics_port."
        ) from error
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.1}, daemon=True).start()
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
