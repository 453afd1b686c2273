"""Several processes as one ``jax.distributed`` job: who is in it, and how it starts and ends."""
