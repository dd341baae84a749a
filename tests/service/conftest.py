import pytest

import swaygraph
from tests.deployment import Deployment


@pytest.fixture(scope="package")
def site():
    return swaygraph.simulate(300, seed=3)


@pytest.fixture(scope="package")
def expected(site):
    return swaygraph.fit(site.edges, site.logins, site.traces, trace_days=365)


@pytest.fixture
def deployment(kafka_variables, neo4j_variables, tmp_path):
    with Deployment(kafka_variables | neo4j_variables, tmp_path) as deployment:
        deployment.wipe()
        yield deployment
        for process in deployment.processes:
            process.kill()
        deployment.wipe()


@pytest.fixture
def fed(deployment, site):
    deployment.load_graph(site.edges)
    deployment.feed(logins=site.logins, traces=site.traces)
    return deployment
