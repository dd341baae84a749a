"""Events, Kafka, the store, windows and the estimator loop."""
