"""Users' labels as class numbers, and their weights."""

import numbers
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from jaxlogreg.inputs.labels import label_array, number_labels
from jaxlogreg.inputs.matrices import require_same_order
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import as_array, check_data, check_number


def read_labels(y: Any, n_rows: int | None = None, name: str = "y") -> tuple[Array, Array]:
    """Return the sorted classes, in the labels' own type, and each row's number among them."""
    labels = _as_vector(y, name)
    classes, codes = number_labels(labels if labels.ndim else y, name)
    if n_rows is not None and len(labels) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_rows} rows, "
            f"but y has {len(labels)} labels"
        )
    if classes.dtype.kind == "c" or (classes.dtype.kind == "f" and np.any(classes % 1)):
        raise ValueError(
            f"Unknown label type: {name} is continuous, but a classifier needs classes; "
            "for proportions use jaxlogreg.solve"
        )
    if n_rows is not None and n_rows > 20 and len(classes) > (n_rows + 1) // 2:
        warnings.warn(
            f"y has {len(classes):,} classes in {n_rows:,} rows; is it a quantity, or an ID?",
            stacklevel=4,
        )
    return classes, codes


def _as_vector(y: Any, name: str) -> Array:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    labels = label_array(y, name)
    if labels.ndim == 2 and labels.shape[1] == 1:
        warnings.warn(
            f"A column-vector {name} was passed when a 1d array was expected, and was flattened.",
            DataConversionWarning,
            stacklevel=5,
        )
        return labels[:, 0]
    return labels


def warn_of_other_orders(**arguments: Any) -> None:
    """Warn where `infer` refuses. scikit-learn's programs rely on rows being paired by position."""
    try:
        require_same_order(**arguments)
    except ValueError as error:
        warnings.warn(f"rows are paired by position, but {error}", stacklevel=4)


def read_weights(sample_weight: Any, X: Array) -> Array | None:
    """Return a float64 weight for each row, or None. They may all be 0."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        return np.full(X.shape[0], check_number("sample_weight", sample_weight))
    weight = np.asarray(as_array("sample_weight", sample_weight), np.float64)
    check_data(X, np.zeros(X.shape[0], bool), weight, None, (), may_be_weightless=True)
    return weight


def require_two_classes(classes: Array, codes: Array, weight: Array | None) -> None:
    """Refuse labels from which nothing can be learned."""
    present = classes if weight is None else classes[np.bincount(codes, weight) > 0]
    if not len(present):
        raise ValueError("every row has a weight of zero; check sample_weight and class_weight")
    if len(present) == 1:
        among = "" if len(classes) == 1 else " among the rows that have weight"
        raise ValueError(
            f"y has only one class{among}, {present.tolist()[0]!r}; a fit needs at least 2 classes"
        )


def weigh_classes(
    class_weight: Any, classes: Array, codes: Array, weight: Array | None
) -> Array | None:
    """Multiply each row's weight by that of its class.

    "balanced" shares the total weight equally among the classes that have any.
    """
    if class_weight is None:
        return weight
    if isinstance(class_weight, Mapping):
        factors = _listed_factors(class_weight, classes)
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weight)
        fair = totals.sum() / max(int(np.count_nonzero(totals)), 1)
        factors = fair / np.where(totals > 0, totals, np.inf)
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}")
    return factors[codes] if weight is None else factors[codes] * weight


def _listed_factors(class_weight: Mapping[Any, Any], classes: Array) -> Array:
    labels = classes.tolist()
    # A key may name a class that these rows lack. With a class left out too, it is likely a slip.
    unlisted = [label for label in labels if label not in class_weight]
    if unlisted and len(labels) - len(unlisted) < len(class_weight):
        strays = [key for key in class_weight if key not in labels]
        raise ValueError(
            f"class_weight has the keys {strays}, which are not classes of y, "
            f"and lacks the classes {unlisted}"
        )
    return np.array(
        [check_number(f"class_weight[{label!r}]", class_weight.get(label, 1)) for label in labels]
    )
