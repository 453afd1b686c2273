"""Fitting: `train` runs an optimizer for some steps, and `solve` finds the optimum."""
