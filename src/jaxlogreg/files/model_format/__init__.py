"""The JSON document of a model file, to and from a `Predictor`."""
