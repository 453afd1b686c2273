"""Plots, from arrays to matplotlib figures. Users' text in them stays text."""
