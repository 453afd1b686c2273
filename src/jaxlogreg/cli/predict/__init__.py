"""The command ``predict``: from a model file and a table to a CSV."""
