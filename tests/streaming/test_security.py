import pytest
from kafka.admin import UserScramCredentialUpsertion

from swaygraph.core.errors import InputError, UnavailableError
from swaygraph.streaming.options import KafkaOptions
from swaygraph.streaming.rejected import list_rejected, resend_rejected
from swaygraph.streaming.status import checks
from tests.streaming.guarded_kafka import PASSWORD, USER
from tests.streaming.rig import login, wait_until


def guarded(broker, protocol, **settings):
    address = {"kafka_bootstrap_servers": broker.address(protocol), "kafka_ca_file": str(broker.certificate)}
    if protocol == "SSL":
        return (
            address
            | {"kafka_cert_file": str(broker.certificate), "kafka_key_file": str(broker.key)}
            | settings
        )
    if protocol == "SASL_PLAINTEXT":
        address["kafka_security_protocol"] = protocol
    return address | {"kafka_username": USER, "kafka_password": PASSWORD} | settings


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SSL", None),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-256"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-512"),
    ],
)
def test_reading_and_writing_through_a_guarded_listener(rough_rig, own_broker, protocol, mechanism):
    rig, settings = rough_rig, guarded(own_broker, protocol, kafka_sasl_mechanism=mechanism)
    if mechanism and "SCRAM" in mechanism:
        with rig.admin() as admin:
            admin.alter_user_scram_credentials([UserScramCredentialUpsertion(USER, mechanism, PASSWORD)])
    wait_until(lambda: all(check.ok for check in checks(rig.options(**settings))))
    rig.produce("logins", [login("a", 0)] * 3000 + [b"garbage"])
    rig.ingest(**settings)
    resend_rejected(rig.options(**settings), rig.store(), list_rejected(rig.store()))
    assert rig.counts() == (3000, 0, 1)
    assert rig.status(**settings)["lag"] == 1


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_a_bad_login_is_named_and_its_password_is_not(rough_rig, own_broker, mechanism):
    settings = guarded(own_broker, "SASL_SSL", kafka_password="mistyped", kafka_sasl_mechanism=mechanism)
    options = rough_rig.options(**settings)

    def refusal():
        (detail,) = (check.detail for check in checks(options) if not check.ok)
        assert "KAFKA_PASSWORD" in detail and "mistyped" not in f"{detail} {options}"
        return f"refused the login of '{USER}'" in detail

    wait_until(refusal)


def test_a_broker_that_nobody_vouches_for_is_refused(rough_rig, own_broker):
    with pytest.raises(InputError, match=r"not trusted.*KAFKA_CA_FILE"):
        rough_rig.ingest(**guarded(own_broker, "SASL_SSL", kafka_ca_file=None, kafka_timeout_seconds=2))


def test_the_wrong_protocol_names_its_setting(rough_rig, own_broker):
    with pytest.raises(UnavailableError, match=r"by PLAINTEXT.*KAFKA_SECURITY_PROTOCOL"):
        rough_rig.ingest(kafka_bootstrap_servers=own_broker.address("SSL"), kafka_timeout_seconds=1)


def test_a_password_goes_over_tls_unless_the_settings_say_otherwise():
    assert KafkaOptions(kafka_username=USER, kafka_password=PASSWORD).protocol == "SASL_SSL"
    with pytest.raises(InputError, match="KAFKA_PASSWORD"):
        KafkaOptions(kafka_username=USER)


def test_a_missing_certificate_file_is_named():
    with pytest.raises(InputError, match=r"absent\.pem"):
        KafkaOptions(kafka_ca_file="absent.pem")
