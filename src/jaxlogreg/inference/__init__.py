"""Estimates with their uncertainty. `infer` goes from `sample` by `estimation` to `results`."""
