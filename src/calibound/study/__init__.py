"""The experiments: configuration, splits, shards, aggregation, claims and provenance."""
