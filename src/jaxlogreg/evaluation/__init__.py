"""Which rows are held out, and how well a model predicts them, for both ``fit`` and ``run``."""
