"""The names of an encoder's features after a polynomial expansion."""

from jaxlogreg.model.polynomial import polynomial_names


def expanded_names(names: list[str], degree: int, interactions: bool) -> list[str]:
    """Return the names of an expansion, though an indicator may have another column's name."""
    if degree == 1:
        return names
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
    return polynomial_names(names, degree, interactions=interactions)
