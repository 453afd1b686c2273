"""The failure of a fit on valid input."""


class FitError(Exception):
    """A fit has no optimum, or did not reach it. The message gives the cause and a remedy."""
