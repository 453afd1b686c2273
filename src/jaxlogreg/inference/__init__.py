"""What the data can support: the exact test of linear separability."""
