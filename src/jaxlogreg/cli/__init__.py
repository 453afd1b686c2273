"""The ``jaxlogreg`` command."""
