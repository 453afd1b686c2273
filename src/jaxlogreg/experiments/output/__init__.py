"""The folder of a run, and the files that are written into it."""
