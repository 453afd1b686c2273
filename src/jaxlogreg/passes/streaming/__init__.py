"""Rows that are read again for every pass: `pieces` cuts them, and `source` sums over them."""
