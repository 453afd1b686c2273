"""The commands ``run`` and ``gradcheck``, which work on a config."""
