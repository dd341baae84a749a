"""One Java server that lives in a folder and outlives the command that started it."""

import os
import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import ClassVar

import msgspec
import psutil

from swaygraph.core.errors import SwaygraphError
from swaygraph.servers.maven import MissingProgramError, jar_folder

LOOPBACK = "127.0.0.1"
_START_SECONDS = 240
_STOP_SECONDS = 30


class _Identity(msgspec.Struct):
    """Process ids are reused, so a process is known by its id and its start time."""

    pid: int
    started: float


class JavaServer(ABC):
    name: ClassVar[str]
    port_names: ClassVar[tuple[str, ...]]

    def __init__(self, folder: Path, artifacts: Sequence[str], *, java_home: str | None = None) -> None:
        self.folder = folder.resolve()
        self.artifacts = artifacts
        self.java_home = java_home or os.environ.get("JAVA_HOME")

    @property
    @abstractmethod
    def variables(self) -> dict[str, str]:
        """The environment variables that connect swaygraph to this server."""

    @abstractmethod
    def configure(self) -> list[str]:
        """Write the server's files, and return the arguments of `java` that run it."""

    @abstractmethod
    def answers(self) -> bool: ...

    @property
    def ports(self) -> dict[str, int]:
        """Free when first asked for, and the same from then on."""
        chosen = self.remembered(
            "ports.json", lambda: msgspec.json.encode(free_ports(self.port_names)).decode()
        )
        return msgspec.json.decode(chosen, type=dict[str, int])

    @property
    def process(self) -> psutil.Process | None:
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            identity = msgspec.json.decode((self.folder / "process.json").read_bytes(), type=_Identity)
            process = psutil.Process(identity.pid)
            # A dying JVM shows as a zombie while its other threads still hold its ports.
            dead = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
            if abs(process.create_time() - identity.started) < 2 and not dead:
                return process
        return None

    def start(self) -> None:
        """Return when the server answers. A server that is running is left as it is."""
        if self.process is None:
            self._launch()
        deadline = time.monotonic() + _START_SECONDS
        while not self.answers():
            if self.process is None or time.monotonic() > deadline:
                self.kill()
                log = self.folder / "server.log"
                raise SwaygraphError(f"{self.name} did not start. {log} ends:\n{log.read_text()[-2000:]}")
            time.sleep(0.2)

    def stop(self) -> None:
        if process := self.process:
            process.terminate()
            self._wait_until_gone()
        self.kill()

    def kill(self) -> None:
        if process := self.process:
            process.kill()
            self._wait_until_gone()

    def remembered(self, name: str, choose: Callable[[], str]) -> str:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it may hold a password
        path = self.folder / name
        if not path.exists():
            path.write_text(choose())
        return path.read_text()

    def listens(self, port_name: str) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.ports[port_name])) == 0

    def run_tool(self, *arguments: str, environment: dict[str, str] | None = None) -> None:
        """Run one of the server's own command-line tools."""
        command = [*self._java(), "-XX:TieredStopAtLevel=1", *arguments]
        outcome = subprocess.run(
            command, env=os.environ | (environment or {}), capture_output=True, text=True
        )
        if outcome.returncode:
            raise SwaygraphError(
                f"Setting up {self.name} failed:\n{(outcome.stdout + outcome.stderr)[-2000:]}"
            )

    def _java(self) -> list[str]:
        java = shutil.which("java", path=self.java_home and str(Path(self.java_home, "bin")))
        if java is None:
            place = f"in {self.java_home}" if self.java_home else "on PATH"
            raise MissingProgramError(f"Java is not {place}. Install Java 17 or 21, or set JAVA_HOME.")
        return [java, "-Djava.net.preferIPv4Stack=true", "-cp", str(jar_folder(self.artifacts) / "*")]

    def _launch(self) -> None:
        command = [*self._java(), *self.configure()]
        with (self.folder / "server.log").open("ab") as log:
            process = psutil.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        identity = _Identity(process.pid, process.create_time())
        (self.folder / "process.json").write_bytes(msgspec.json.encode(identity))

    def _wait_until_gone(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        while self.process and time.monotonic() < deadline:
            time.sleep(0.05)


def free_ports(names: Sequence[str]) -> dict[str, int]:
    with ExitStack() as held:
        return {
            name: held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for name in names
        }
