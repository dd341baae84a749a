"""The published model in NumPyro and PyMC: python login_peers.py numpyro|pymc EGO.npz

It needs only NumPy and the peer, so that it can run in an environment of its own.
"""

import json
import sys
import time

import numpy as np

WARM_UP, DRAWS = 500, 1000
LAGS = np.arange(7)


def with_numpyro(counts, terms, lags):
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS, DiscreteHMCGibbs

    def model():
        alpha = numpyro.sample("alpha", dist.Normal(0, 10).expand([terms.shape[1]]))
        beta = numpyro.sample("beta", dist.HalfNormal(10))
        decay = numpyro.sample("decay", dist.Uniform(0.01, 5))
        share = numpyro.sample("share", dist.Beta(1, 1))
        included = numpyro.sample("included", dist.Bernoulli(share).expand([lags.shape[2]]))
        pooled = jax.nn.softmax(-decay * LAGS) @ (lags @ included.astype(float))
        numpyro.sample("counts", dist.Poisson(jnp.exp(terms @ alpha + beta * pooled)), obs=counts)

    start = numpyro.infer.init_to_value(values={"alpha": np.zeros(terms.shape[1]), "beta": 0.05})
    kernel = DiscreteHMCGibbs(NUTS(model, init_strategy=start), modified=True)
    sampler = MCMC(kernel, num_warmup=WARM_UP, num_samples=DRAWS, progress_bar=False)
    sampler.run(jax.random.key(0))
    return np.asarray(sampler.get_samples()["included"]).mean(axis=0)


def with_pymc(counts, terms, lags):
    import pymc as pm

    with pm.Model():
        alpha = pm.Normal("alpha", 0, 10, shape=terms.shape[1])
        beta = pm.HalfNormal("beta", 10, initval=0.05)
        weights = pm.math.exp(-pm.Uniform("decay", 0.01, 5) * LAGS)
        included = pm.Bernoulli("included", pm.Beta("share", 1, 1), shape=lags.shape[2])
        pooled = (
            weights / weights.sum() @ (lags.reshape(-1, lags.shape[2]) @ included).reshape(lags.shape[:2])
        )
        pm.Poisson("counts", pm.math.exp(terms @ alpha + beta * pooled), observed=counts)
        trace = pm.sample(
            DRAWS, tune=WARM_UP, chains=1, random_seed=0, progressbar=False, compute_convergence_checks=False
        )
    return trace.posterior["included"].to_numpy()[0].mean(axis=0)


if __name__ == "__main__":
    ego = np.load(sys.argv[2])
    days, friends = len(ego["counts"]), ego["friends"]
    # Centring the friends only shifts the intercept, and helps these samplers mix.
    lags = np.stack([friends[:, 6 - lag :][:, :days].T for lag in LAGS]) - friends.mean(axis=1)
    started = time.process_time()
    confidence = {"numpyro": with_numpyro, "pymc": with_pymc}[sys.argv[1]](ego["counts"], ego["terms"], lags)
    print(json.dumps({"seconds": time.process_time() - started, "confidence": confidence.tolist()}))
