"""The parts of `train`: batches, the default step, the update rules and the loop."""
