"""The model as pure functions: parameters, predictions, the objective and gradient checks."""
