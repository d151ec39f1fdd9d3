"""From a task to its shards, and from the shards to the tables."""
