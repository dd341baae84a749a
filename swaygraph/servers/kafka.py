"""A one-node Kafka that is both broker and controller."""

import base64
import uuid
from pathlib import Path

from swaygraph.servers.process import LOOPBACK, JavaServer

_ARTIFACTS = ("org.apache.kafka:kafka_2.13:4.1.2", "org.slf4j:slf4j-simple:1.7.36")
PARTITIONS = 4


class Kafka(JavaServer):
    name = "Kafka"
    port_names = ("broker", "controller")

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, _ARTIFACTS)

    @property
    def variables(self) -> dict[str, str]:
        return {"KAFKA_BOOTSTRAP_SERVERS": f"{LOOPBACK}:{self.ports['broker']}"}

    def configure(self) -> list[str]:
        settings = self.folder / "server.properties"
        lines = [f"{key}={value}\n" for key, value in self.settings().items()]
        settings.write_text("".join(lines))
        if not (self.folder / "data" / "meta.properties").exists():
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            self.run_tool("kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", str(settings))
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        return [
            "-Xmx512m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            quiet,
            "kafka.Kafka",
            str(settings),
        ]

    def answers(self) -> bool:
        return self.listens("broker")

    def settings(self) -> dict[str, object]:
        broker, controller = (f"{LOOPBACK}:{self.ports[name]}" for name in ("broker", "controller"))
        return {
            "node.id": 1,
            "process.roles": "broker,controller",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{broker},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{broker}",
            "log.dirs": (self.folder / "data").as_posix(),
            "num.partitions": PARTITIONS,
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "log.cleaner.dedupe.buffer.size": 8 * 2**20,
        }
