"""Settings of the estimator service."""

from dataclasses import dataclass, field

from swaygraph.compute import ComputeOptions
from swaygraph.connector.options import GraphOptions
from swaygraph.streaming.estimate_options import EstimateOptions, PaceOptions
from swaygraph.streaming.options import StoreOptions


@dataclass(frozen=True, kw_only=True)
class ServiceOptions:
    estimate: EstimateOptions = field(default_factory=EstimateOptions)
    graph: GraphOptions = field(default_factory=GraphOptions)
    store: StoreOptions = field(default_factory=StoreOptions)
    compute: ComputeOptions = field(default_factory=ComputeOptions)
    pace: PaceOptions = field(default_factory=PaceOptions)
