"""What every long-running command has: logs, a clean stop on a signal, and the metrics endpoint."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from swaygraph.cli.output import configure_logs

if TYPE_CHECKING:
    from swaygraph.streaming.monitor import Health


@dataclass(frozen=True, kw_only=True)
class MonitorOptions:
    metrics_host: Annotated[str, "The address that serves /metrics and /health."] = "127.0.0.1"
    metrics_port: Annotated[int, "Its port. By default any free one, which the log names."] = 0


@contextmanager
def running(monitor: MonitorOptions) -> Iterator[tuple[threading.Event, "Health"]]:
    """Yield an event that SIGTERM or Ctrl-C sets, and the health that is served. A second signal kills."""
    import structlog

    from swaygraph.streaming.monitor import Health, serving

    configure_logs()
    stop, health = threading.Event(), Health()

    def ask_to_stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    with serving(health, monitor.metrics_host, monitor.metrics_port) as port:
        structlog.get_logger().info("serving /metrics and /health", host=monitor.metrics_host, port=port)
        yield stop, health
