"""Keep compiled code between runs of the command line."""

import os
import warnings

from platformdirs import user_cache_path

MOST_BYTES = 256 << 20


def keep_compiled_code() -> None:
    """Point JAX, before it is imported, at the user's cache folder. Their own settings stand."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = user_cache_path("jaxlogreg") / "compiled"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if hasattr(os, "getuid") and folder.stat().st_uid != os.getuid():
            return  # JAX runs what it finds there.
    except OSError:
        return
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(MOST_BYTES))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # After a full disk, a damaged entry or a busy lock, JAX compiles as if there were no cache.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
