"""Print Markdown tables."""


def row(*cells: object) -> None:
    """Print one row."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*names: str) -> None:
    """Begin a table."""
    print()
    row(*names)
    print("|" + "---|" * len(names))


def duration(seconds: float) -> str:
    """Return a time in about three digits."""
    return (
        f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.{3 - (seconds < 1e-3)}g} ms"
    )
