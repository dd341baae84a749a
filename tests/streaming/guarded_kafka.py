"""A broker that tests may stop, with listeners for TLS and SASL beside the plain one."""

import secrets
import subprocess

from swaygraph.servers.kafka import Kafka
from swaygraph.servers.process import LOOPBACK

USER, PASSWORD = "ada", secrets.token_hex(12)
GUARDED = ("SSL", "SASL_SSL", "SASL_PLAINTEXT")
_MODULES = "org.apache.kafka.common.security"


class GuardedKafka(Kafka):
    port_names = (*Kafka.port_names, *GUARDED)

    @property
    def certificate(self):
        """It signs itself, and serves the broker and its clients alike."""
        return self.folder / "certificate.pem"

    @property
    def key(self):
        return self.folder / "key.pem"

    def address(self, protocol):
        return f"{LOOPBACK}:{self.ports[protocol]}"

    def segment(self, topic, partition):
        """The file of a partition's first messages."""
        return self.folder / "data" / f"{topic}-{partition}" / f"{0:020}.log"

    def settings(self):
        plain = super().settings()
        guarded = "".join(f",{protocol}://{self.address(protocol)}" for protocol in GUARDED)
        self.remembered("keystore.pem", self._new_keystore)
        settings = plain | {
            "listeners": plain["listeners"] + guarded,
            "advertised.listeners": plain["advertised.listeners"] + guarded,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in ("PLAINTEXT", *GUARDED))]
            ),
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,  # a killed broker must wait this long to come back
            "broker.heartbeat.interval.ms": 250,
            "log.cleaner.backoff.ms": 100,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "keystore.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "listener.name.ssl.ssl.client.auth": "required",
        }
        scram = f"{_MODULES}.scram.ScramLoginModule required;"
        logins = {"scram-sha-256": scram, "scram-sha-512": scram}
        logins["plain"] = f'{_MODULES}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        for listener in ("sasl_ssl", "sasl_plaintext"):
            settings |= {
                f"listener.name.{listener}.{name}.sasl.jaas.config": text for name, text in logins.items()
            }
        return settings

    def _new_keystore(self):
        request = (
            f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:{LOOPBACK}"
        )
        files = ["-keyout", self.key, "-out", self.certificate]
        subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
        return self.key.read_text() + self.certificate.read_text()
