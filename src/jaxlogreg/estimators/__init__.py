"""scikit-learn's interface, over the functional core."""
