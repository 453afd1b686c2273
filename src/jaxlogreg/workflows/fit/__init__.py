"""The work of the command ``fit``, which `procedure.fit_store` leads."""
