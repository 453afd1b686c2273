"""What our commands do, as scripts of pandas and scikit-learn or statsmodels.

python peer_commands.py fit DATA LABEL MODEL SOLVER TOL LAYOUT
python peer_commands.py predict MODEL DATA OUT
python peer_commands.py run DATA LABEL FOLDER SOLVER TOL LAYOUT
python peer_commands.py infer|gradcheck DATA LABEL
"""

import sys
from typing import Any

import joblib
import pandas as pd


def read(path: str) -> pd.DataFrame:
    """Read with pandas' fastest engine. Categories are quicker to encode than text."""
    frame = pd.read_csv(path, engine="pyarrow")
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


def _filled(model: dict, frame: pd.DataFrame) -> pd.DataFrame:
    """Mark and fill missing numbers. pandas does this sooner than ``SimpleImputer``."""
    marks = {f"{name} missing": frame[name].isna().astype(float) for name in model["flagged"]}
    return frame.fillna(model["medians"]).assign(**marks)


def learn_encoding(frame: pd.DataFrame, layout: str) -> tuple[dict, Any]:
    """Return the medians and the encoder, and the matrix: "sparse" or "dense"."""
    from sklearn.compose import make_column_transformer  # noqa: PLC0415  (Predicting needs less.)
    from sklearn.preprocessing import OneHotEncoder, StandardScaler  # noqa: PLC0415

    numbers, is_sparse = frame.select_dtypes("number"), layout == "sparse"
    model = {"medians": numbers.median(), "flagged": list(numbers.columns[numbers.isna().any()])}
    indicators = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=is_sparse)
    encoder = make_column_transformer(
        (StandardScaler(), list(numbers)),
        (indicators, list(frame.select_dtypes("category"))),
        remainder="passthrough",
        sparse_threshold=float(is_sparse),
    )
    return model | {"encoder": encoder}, encoder.fit_transform(_filled(model, frame))


def split(frame: pd.DataFrame, y: Any) -> list[Any]:
    """Return the training and the held-out rows, and then their labels."""
    from sklearn.model_selection import train_test_split  # noqa: PLC0415

    return train_test_split(frame, y, stratify=y, random_state=0)


def new_classifier(solver: str, tol: float) -> Any:
    """Return a classifier whose second fit starts from its first."""
    from sklearn.linear_model import LogisticRegression  # noqa: PLC0415

    return LogisticRegression(solver=solver, tol=tol, max_iter=1000, warm_start=True)


def _probabilities(model: dict, classifier: Any, frame: pd.DataFrame) -> Any:
    return classifier.predict_proba(model["encoder"].transform(_filled(model, frame)))


def fit(data: str, label: str, out: str, solver: str, tol: str, layout: str) -> None:
    """Score a model on a quarter of the rows, fit all rows from there, and save that."""
    from sklearn import metrics  # noqa: PLC0415

    frame, classifier = read(data), new_classifier(solver, float(tol))
    labels = frame.pop(label).cat
    y = labels.codes.to_numpy()
    train, test, y_train, y_test = split(frame, y)
    model, X = learn_encoding(train, layout)
    p = _probabilities(model, classifier.fit(X, y_train), test)[:, 1]
    print(metrics.log_loss(y_test, p), metrics.accuracy_score(y_test, p >= 0.5))
    print(metrics.roc_auc_score(y_test, p))
    del train, test, X
    model, X = learn_encoding(frame, layout)
    joblib.dump((model, classifier.fit(X, y), labels.categories), out)


def predict(saved: str, data: str, out: str) -> None:
    """Write each row's class and probabilities."""
    model, classifier, classes = joblib.load(saved)
    p = _probabilities(model, classifier, read(data))
    table = pd.DataFrame(p, columns=[f"p_{label}" for label in classes])
    table.insert(0, "prediction", pd.Categorical.from_codes(p.argmax(axis=1), classes))
    table.to_csv(out, index=False)


def run(data: str, label: str, out: str, solver: str, tol: str, layout: str) -> None:
    """Score a model on a quarter of the rows, and draw four of a run's figures."""
    import matplotlib.pyplot as plt  # noqa: PLC0415
    from sklearn import calibration, metrics  # noqa: PLC0415

    frame, classifier = read(data), new_classifier(solver, float(tol))
    y = frame.pop(label).cat.codes.to_numpy()
    train, test, y_train, y_test = split(frame, y)
    model, X = learn_encoding(train, layout)
    p = _probabilities(model, classifier.fit(X, y_train), test)[:, 1]
    print(metrics.log_loss(y_test, p), metrics.accuracy_score(y_test, p >= 0.5))
    for display, predictions in {
        metrics.RocCurveDisplay: p,
        metrics.PrecisionRecallDisplay: p,
        calibration.CalibrationDisplay: p,
        metrics.ConfusionMatrixDisplay: p >= 0.5,
    }.items():
        display.from_predictions(y_test, predictions)
        plt.savefig(f"{out}/{display.__name__}.svg")


def _logit(data: str, label: str) -> Any:
    from statsmodels.discrete.discrete_model import Logit  # noqa: PLC0415

    frame = read(data).dropna()
    y = frame.pop(label).cat.codes
    return Logit(y, pd.get_dummies(frame, drop_first=True, dtype=float).assign(intercept=1.0))


def infer(data: str, label: str) -> None:
    """Print the table of the complete rows."""
    print(_logit(data, label).fit(disp=False).summary())


def gradcheck(data: str, label: str) -> None:
    """Compare the gradient at 0 with one forward difference for each entry."""
    from scipy.optimize import check_grad  # noqa: PLC0415

    model = _logit(data, label)
    print(check_grad(model.loglike, model.score, [0.0] * model.exog.shape[1]))


if __name__ == "__main__":
    commands = (fit, predict, run, infer, gradcheck)
    {each.__name__: each for each in commands}[sys.argv[1]](*sys.argv[2:])
