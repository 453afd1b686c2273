"""What ``jaxlogreg fit`` and ``predict`` do, as a pandas and scikit-learn script.

python peer_commands.py fit DATA LABEL MODEL SOLVER TOL LAYOUT
python peer_commands.py predict MODEL DATA OUT
"""

import sys

import joblib
import pandas as pd


def read(path: str) -> pd.DataFrame:
    """Read with pandas' fastest engine. Categories are quicker to encode than text."""
    frame = pd.read_csv(path, engine="pyarrow")
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


def prepare(model: dict, frame: pd.DataFrame) -> pd.DataFrame:
    """Mark and fill missing numbers. pandas does this sooner than ``SimpleImputer``."""
    marks = {f"{name} missing": frame[name].isna().astype(float) for name in model["flagged"]}
    return frame.fillna(model["medians"]).assign(**marks)


def _learn(frame: pd.DataFrame, y: pd.Series, classifier: object, layout: str) -> dict:
    from sklearn.compose import make_column_transformer  # noqa: PLC0415  (Predicting needs less.)
    from sklearn.pipeline import make_pipeline  # noqa: PLC0415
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
    return model | {"pipeline": make_pipeline(encoder, classifier).fit(prepare(model, frame), y)}


def fit(data: str, label: str, out: str, solver: str, tol: str, layout: str) -> None:
    """Score a model on a quarter of the rows, fit all rows from there, and save that."""
    from sklearn import metrics  # noqa: PLC0415
    from sklearn.linear_model import LogisticRegression  # noqa: PLC0415
    from sklearn.model_selection import train_test_split  # noqa: PLC0415

    frame = read(data)
    labels = frame.pop(label).astype("category").cat
    y = labels.codes.to_numpy()
    train, test, y_train, y_test = train_test_split(frame, y, stratify=y, random_state=0)
    classifier = LogisticRegression(solver=solver, tol=float(tol), max_iter=1000, warm_start=True)
    model = _learn(train, y_train, classifier, layout)
    p = model["pipeline"].predict_proba(prepare(model, test))[:, 1]
    print(metrics.log_loss(y_test, p), metrics.accuracy_score(y_test, p >= 0.5))
    print(metrics.roc_auc_score(y_test, p))
    del train, test
    joblib.dump(_learn(frame, y, classifier, layout) | {"classes": labels.categories}, out)


def predict(saved: str, data: str, out: str) -> None:
    """Write each row's class and probabilities."""
    model = joblib.load(saved)
    p = model["pipeline"].predict_proba(prepare(model, read(data)))
    table = pd.DataFrame(p, columns=[f"p_{label}" for label in model["classes"]])
    table.insert(0, "prediction", pd.Categorical.from_codes(p.argmax(axis=1), model["classes"]))
    table.to_csv(out, index=False)


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
