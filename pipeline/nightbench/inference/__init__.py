"""Turning requests into responses: the cluster, shards, backends and the engine."""
