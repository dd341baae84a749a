"""Neo4j Community, with a random password and no telemetry."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from swaygraph.servers.process import LOOPBACK, JavaServer

_BROWSER = "org.neo4j.client:neo4j-browser:5.24.0"
_OPENED_PACKAGES = ("java.nio", "java.io", "sun.nio.ch", "java.util.concurrent")
# An unknown setting stops the server, so each of these waits for the release that brought it.
_FLEET_SWITCHES = {"dbms.fleet_manager.enabled": (2025, 11), "server.fleet_discovery.enabled": (2026, 5)}


class Neo4j(JavaServer):
    name = "Neo4j"
    port_names = ("bolt", "http")

    def __init__(
        self,
        folder: Path,
        *,
        heap: str = "1g",
        page_cache: str = "512m",
        version: str = "5.26.30",
        java_home: str | None = None,
        plugins: Sequence[str] = (_BROWSER,),
        settings: Mapping[str, object] | None = None,
    ) -> None:
        """`plugins` are further Maven artifacts, and `settings` further lines of neo4j.conf."""
        super().__init__(folder, (f"org.neo4j:neo4j:{version}", *plugins), java_home=java_home)
        self.heap, self.page_cache = heap, page_cache
        self.release = tuple(int(part) for part in version.split("."))
        self.settings = dict(settings or {})

    @property
    def password(self) -> str:
        return self.remembered("password", lambda: secrets.token_hex(12))

    @property
    def variables(self) -> dict[str, str]:
        return {
            "NEO4J_URI": f"bolt://{LOOPBACK}:{self.ports['bolt']}",
            "NEO4J_USERNAME": "neo4j",
            "NEO4J_PASSWORD": self.password,
            "NEO4J_DATABASE": "neo4j",
        }

    @property
    def browser(self) -> str:
        return f"http://{LOOPBACK}:{self.ports['http']}/browser/"

    def configure(self) -> list[str]:
        lines = [f"{key}={value}\n" for key, value in (self._own_settings() | self.settings).items()]
        conf = self.folder / "conf"
        conf.mkdir(exist_ok=True)
        (conf / "neo4j.conf").write_text("".join(lines))
        opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED_PACKAGES]
        if not (self.folder / "data").exists():
            self.run_tool(
                *opens,
                *("org.neo4j.cli.AdminTool", "dbms", "set-initial-password", self.password),
                environment={"NEO4J_HOME": str(self.folder), "NEO4J_CONF": str(conf)},
            )
        places = [f"--home-dir={self.folder}", f"--config-dir={conf}", "--console-mode"]
        main_class = "CommunityEntryPoint" if self.release < (2026,) else "Neo4jCommunity"
        return [
            f"-Xms{self.heap}",
            f"-Xmx{self.heap}",
            "-XX:+UseParallelGC",
            *opens,
            f"org.neo4j.server.{main_class}",
            *places,
        ]

    def answers(self) -> bool:
        return self.listens("bolt") and self.listens("http")  # HTTP opens last, once the database is up

    def _own_settings(self) -> dict[str, object]:
        return {
            "server.default_listen_address": LOOPBACK,
            "server.default_advertised_address": LOOPBACK,
            "server.bolt.listen_address": f":{self.ports['bolt']}",
            "server.bolt.advertised_address": f":{self.ports['bolt']}",
            "server.http.enabled": "true",
            "server.http.listen_address": f":{self.ports['http']}",
            "server.http.advertised_address": f":{self.ports['http']}",
            "server.memory.pagecache.size": self.page_cache,
            "db.tx_log.preallocate": "false",
            "dbms.usage_report.enabled": "false",
            "client.allow_telemetry": "false",
            **{switch: "false" for switch, since in _FLEET_SWITCHES.items() if self.release >= since},
        }
