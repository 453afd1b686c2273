"""The classes of a label column."""

from collections.abc import Collection, Sequence

from jaxlogreg.errors import UserError, suggest
from jaxlogreg.files.tables.cells.levels import are_answers
from jaxlogreg.files.tables.cells.numbers import SURE_MISSING_WORDS
from jaxlogreg.files.tables.plan import MOST_CLASSES
from jaxlogreg.files.tables.request import Options
from jaxlogreg.inputs.columns import is_identifier
from jaxlogreg.inputs.encoding.spelling import match_levels
from jaxlogreg.wording import listed, quoted

_MOST_CLASSES_WITH_FRACTIONS = 20
_LONGEST_CODE = 5
_RARE_SHARE = 0.1


def name_number(value: float) -> str:
    """Spell a class that is a number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def words_for_no_label(texts: Collection[str], missing_share: float) -> frozenset[str]:
    """Return those of a label's texts that cannot well be classes, such as ``?`` or ``NULL``.

    ``NA`` might be one if it is common, or stands among codes such as ``EU``.
    """
    words = frozenset(text for text in texts if text.lower() in SURE_MISSING_WORDS)
    others = [text for text in texts if text not in words]
    are_codes = any(text.isupper() and 2 <= len(text) <= _LONGEST_CODE for text in others)
    is_doubtful = any(word.lower() == "na" for word in words) and (
        are_codes or missing_share > _RARE_SHARE
    )
    is_sure = are_answers(others) or (len(others) >= 2 and not is_doubtful)
    return words if is_sure else frozenset()


def require_no_measurements(label: str, values: Collection[float], options: Options) -> None:
    """Refuse many different numbers of which some are not whole."""
    if len(values) > _MOST_CLASSES_WITH_FRACTIONS and any(value % 1 for value in values):
        raise UserError(
            f"label column {label!r} has {len(values):,} different numbers, some with fractions, "
            f"so it does not hold classes; if it does, name it in {options.spell('categorical')}"
        )


def require_few_classes(label: str, n_classes: int, n_rows: int, options: Options) -> None:
    """Refuse a column of measurements or of names."""
    if n_classes > MOST_CLASSES or is_identifier(n_classes, n_rows):
        raise UserError(
            f"label column {label!r} has {n_classes:,} or more different values, so it does not "
            f"hold classes (the limit is {MOST_CLASSES:,}); check {options.spell('label')}"
        )


def order_classes(
    label: str, classes: Sequence[str], positive: str | None, options: Options
) -> list[str]:
    """Require two classes, and put the positive one last."""
    if len(classes) < 2:
        found = listed(map(quoted, classes))
        raise UserError(f"label column {label!r} needs two classes, but has only {found}")
    if positive is None:
        return list(classes)
    setting = options.spell("positive")
    if len(classes) > 2:
        raise UserError(f"{setting} needs two classes, but {label!r} has {len(classes):,}")
    last = match_levels([positive.strip()], classes, exactly=False).get(positive.strip())
    if last is None or last not in classes:
        raise UserError(f"{setting}: there is no class {positive!r}; {suggest(positive, classes)}")
    return sorted(classes, key=lambda each: each == last)
