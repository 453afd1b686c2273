"""Passes: add up a function of blocks of rows, wherever and however the rows are stored."""
