"""Columns to a design matrix: `learning.learn_encoder` makes an `encoder.Encoder`."""
