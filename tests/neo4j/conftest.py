"""Three real servers: the shared 5.26, a 2026 release with Cypher 25, and a strict 5.26 with GDS."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from swaygraph.servers.maven import jar_folder
from swaygraph.servers.neo4j import Neo4j
from tests.neo4j.owner import Owner

RUNNING_SERVERS = os.environ.get("SWAYGRAPH_TEST_SERVERS")
GDS_PARTS = ("proc", "proc-sysinfo", "opengds-extension", "open-model-catalog", "open-write-services")
OPEN_GDS = [
    *(f"org.neo4j.gds:{part}:2.13.9" for part in GDS_PARTS),
    "org.apache.commons:commons-lang3:3.18.0",
]


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    if not (shutil.which("mvn") and shutil.which("java")):
        pytest.skip("This server needs Java and Maven.")
    with ExitStack() as running:

        def started(name, prepare=lambda server: None, **arguments):
            folder = Path(RUNNING_SERVERS, name) if RUNNING_SERVERS else tmp_path_factory.mktemp(name)
            server = Neo4j(folder, **arguments)
            prepare(server)
            if not RUNNING_SERVERS:
                running.callback(server.kill)
            server.start()
            return server

        yield started


@pytest.fixture(scope="package")
def cypher_25_variables(launch):
    home = os.environ.get("SWAYGRAPH_TEST_JAVA_21") or os.environ.get("JAVA_HOME")
    java = Path(home, "bin", "java") if home else "java"
    version = subprocess.run([java, "--version"], capture_output=True, text=True, check=True).stdout
    if int(re.search(r"\d+", version)[0]) < 21:
        pytest.skip("Neo4j 2026 needs Java 21 or 25. Set SWAYGRAPH_TEST_JAVA_21 to the home of one.")
    settings = {"db.query.default_language": "CYPHER_25"}
    return launch("neo4j-2026", version="2026.08.1", java_home=home, plugins=(), settings=settings).variables


@pytest.fixture(scope="package")
def strict_server(launch):
    """It requires TLS, allows a transaction 4 MB, and has open GDS. Tests may kill it."""
    settings = {
        "server.bolt.tls_level": "REQUIRED",
        "dbms.ssl.policy.bolt.enabled": "true",
        "db.memory.transaction.max": "4m",
        "dbms.security.procedures.unrestricted": "gds.*",
    }
    return launch("neo4j-strict", prepare_strict, plugins=OPEN_GDS, settings=settings)


def prepare_strict(server):
    issue_certificate(server.folder)
    plugins = server.folder / "plugins"  # Neo4j looks for procedures only there
    if not plugins.exists():
        plugins.mkdir()
        for jar in jar_folder(server.artifacts).glob("org.neo4j.gds.*proc*.jar"):
            (plugins / jar.name).symlink_to(jar)


def issue_certificate(folder):
    policy = folder / "certificates" / "bolt"
    if not policy.exists():
        policy.mkdir(parents=True)
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
        authority.cert_pem.write_to_path(folder / "authority.pem")
        certificate.cert_chain_pems[0].write_to_path(policy / "public.crt")
        key = load_pem_private_key(certificate.private_key_pem.bytes(), None)
        (policy / "private.key").write_bytes(
            key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )


@pytest.fixture(scope="package", params=["neo4j_variables", "cypher_25_variables"], ids=["5.26", "2026"])
def release_variables(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def owner(neo4j_variables):
    with Owner(neo4j_variables) as owner:
        yield owner


@pytest.fixture
def owner_on_each_release(release_variables):
    with Owner(release_variables) as owner:
        yield owner


@pytest.fixture
def strict_owner(strict_server):
    authority = {"NEO4J_CA_FILE": str(strict_server.folder / "authority.pem")}
    with Owner(strict_server.variables | authority) as owner:
        yield owner
