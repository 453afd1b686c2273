"""A pandas or polars frame with text or dates, as `Columns`."""
