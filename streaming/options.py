"""Settings of Kafka, of the messages and of the store."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from swaygraph.core.errors import InputError
from swaygraph.core.options import require_between
from swaygraph.streaming.window_options import WindowOptions


@dataclass(frozen=True, kw_only=True)
class StoreOptions:
    store: Annotated[str, "The folder or s3:// address that keeps events and estimates."] = (
        "./swaygraph-store"
    )


@dataclass(frozen=True, kw_only=True)
class KafkaOptions:
    kafka_bootstrap_servers: Annotated[str, "Brokers, as host:port separated by commas."] = "localhost:9092"
    kafka_security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None,
        "By default SASL_SSL with a username, SSL with a certificate file, and PLAINTEXT otherwise.",
    ] = None
    kafka_sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], "How to log in."] = (
        "PLAIN"
    )
    kafka_username: Annotated[str | None, "The SASL user. Give the password in KAFKA_PASSWORD."] = None
    kafka_password: Annotated[str | None, "The SASL password."] = field(default=None, repr=False)
    kafka_ca_file: Annotated[
        str | None, "PEM certificates that vouch for the brokers, if the system's do not."
    ] = None
    kafka_cert_file: Annotated[str | None, "Our PEM certificate, for brokers that ask for one."] = None
    kafka_key_file: Annotated[str | None, "Its PEM key, if that is a file of its own."] = None
    kafka_group: Annotated[str | None, "The consumer group. By default each store has its own."] = None
    kafka_session_seconds: Annotated[float, "A consumer that is silent this long loses its partitions."] = (
        10.0
    )
    kafka_timeout_seconds: Annotated[float, "How long to wait for a broker's answer."] = 10.0
    kafka_transaction_seconds: Annotated[
        float, "A producer's transaction that is open for longer is a fault."
    ] = 300.0
    logins_topic: Annotated[str, "The topic of log-ins. Empty if there is none."] = "logins"
    traces_topic: Annotated[str, "The topic of cascade traces. Empty if there is none."] = "traces"
    accept_compaction: Annotated[bool, "Use compacted topics, since each event has a key of its own."] = False

    def __post_init__(self) -> None:
        require_between("kafka_session_seconds", self.kafka_session_seconds, 1, 300)
        require_between("kafka_timeout_seconds", self.kafka_timeout_seconds, 1, 300)
        require_between("kafka_transaction_seconds", self.kafka_transaction_seconds, 1, 86_400)
        if self.logins_topic == self.traces_topic:
            raise InputError(f"Both topics are set to {self.logins_topic!r}. Give each its own name.")
        for file in filter(None, (self.kafka_ca_file, self.kafka_cert_file, self.kafka_key_file)):
            if not Path(file).is_file():
                raise InputError(f"Kafka's TLS settings name {file}, which is not there. Give a PEM file.")
        if self.protocol.startswith("SASL") and not (self.kafka_username and self.kafka_password):
            raise InputError(f"Kafka's {self.protocol} needs a login. Set KAFKA_USERNAME and KAFKA_PASSWORD.")

    @property
    def protocol(self) -> str:
        """A password travels in the clear only when the settings say so."""
        if self.kafka_security_protocol:
            return self.kafka_security_protocol
        if self.kafka_username:
            return "SASL_SSL"
        return "SSL" if self.kafka_ca_file or self.kafka_cert_file else "PLAINTEXT"

    @property
    def topics(self) -> dict[str, str]:
        """The topic of each stream that has one."""
        named = {"logins": self.logins_topic, "traces": self.traces_topic}
        return {stream: topic for stream, topic in named.items() if topic}


@dataclass(frozen=True, kw_only=True)
class FieldOptions:
    login_user_field: Annotated[str, "Where a log-in message has its user. Dots lead into objects."] = "user"
    login_time_field: Annotated[str, "Where a log-in message has its time."] = "time"
    login_count_field: Annotated[str, "Where a log-in message may have a count."] = "count"
    trace_cascade_field: Annotated[str, "Where a trace message has its cascade."] = "cascade"
    trace_user_field: Annotated[str, "Where a trace message has its user."] = "user"
    trace_time_field: Annotated[str, "Where a trace message may have a time."] = "time"
    trace_step_field: Annotated[str, "Where a trace message may have a step."] = "step"

    def __post_init__(self) -> None:
        for stream in ("logins", "traces"):
            paths = list(self.paths(stream).values())
            if not all(paths) or len(set(paths)) < len(paths):
                raise InputError(f"The fields of {stream} are set to {paths}. Give each a path of its own.")

    def paths(self, stream: str) -> dict[str, str]:
        if stream == "logins":
            return {
                "user": self.login_user_field,
                "time": self.login_time_field,
                "count": self.login_count_field,
            }
        return {
            "cascade": self.trace_cascade_field,
            "user": self.trace_user_field,
            "time": self.trace_time_field,
            "step": self.trace_step_field,
        }


@dataclass(frozen=True, kw_only=True)
class SendOptions:
    kafka: KafkaOptions = field(default_factory=KafkaOptions)
    fields: FieldOptions = field(default_factory=FieldOptions)


@dataclass(frozen=True, kw_only=True)
class IngestOptions(SendOptions):
    store: StoreOptions = field(default_factory=StoreOptions)
    window: WindowOptions = field(default_factory=WindowOptions)
    accept_gap: Annotated[bool, "Go on although Kafka has lost unread messages, or a topic is a new one."] = (
        False
    )
