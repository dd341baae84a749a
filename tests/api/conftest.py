import pytest

import swaygraph


@pytest.fixture(scope="package")
def site():
    return swaygraph.simulate(400, seed=1, ids="integer")


@pytest.fixture(scope="package")
def result(site):
    return swaygraph.fit(site.edges, site.logins, site.traces)
