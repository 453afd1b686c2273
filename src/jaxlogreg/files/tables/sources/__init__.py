"""Files with named columns, read as batches of numbers and text."""
