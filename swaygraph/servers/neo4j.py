"""Neo4j Community, with a random password and no telemetry."""

import secrets
from pathlib import Path

from swaygraph.servers.process import LOOPBACK, JavaServer

_ARTIFACTS = ("org.neo4j:neo4j:5.26.30",)
_OPENED_PACKAGES = ("java.nio", "java.io", "sun.nio.ch")


class Neo4j(JavaServer):
    name = "Neo4j"
    port_names = ("bolt", "http")

    def __init__(self, folder: Path, *, heap: str = "1g", page_cache: str = "512m") -> None:
        super().__init__(folder, _ARTIFACTS)
        self.heap, self.page_cache = heap, page_cache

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

    def configure(self) -> list[str]:
        lines = [f"{key}={value}\n" for key, value in self._settings().items()]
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
        return [f"-Xmx{self.heap}", "-XX:+UseParallelGC", *opens, "org.neo4j.server.CommunityEntryPoint", *places]

    def answers(self) -> bool:
        return self.listens("bolt") and self.listens("http")  # HTTP opens last, once the database is up

    def _settings(self) -> dict[str, object]:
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
        }
