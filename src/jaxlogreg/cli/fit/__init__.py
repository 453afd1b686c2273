"""The command ``fit``: from a table to a model file."""
