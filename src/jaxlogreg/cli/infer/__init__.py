"""The command ``infer``: from a table to odds ratios with their uncertainty."""
