"""`Inference`, and what it computes from an estimate: intervals, tests, effects and a summary."""
