"""From a run's settings to its rows: read a source, split it, and make features of its columns."""
