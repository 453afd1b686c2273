"""Experiments: from a TOML config to fitted runs, their metrics and a folder of results."""
