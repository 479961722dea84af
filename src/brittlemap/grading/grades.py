"""A grade is right (True), wrong (False) or unknown (None), and combines as in Kleene's logic."""

from collections.abc import Iterable

Grade = bool | None


def any_right(grades: Iterable[Grade]) -> Grade:
    return _decided_by(True, grades)


def all_right(grades: Iterable[Grade]) -> Grade:
    return _decided_by(False, grades)


def _decided_by(decisive: bool, grades: Iterable[Grade]) -> Grade:
    is_unknown = False
    for grade in grades:  # lazily, as each may take algebra
        if grade is decisive:
            return decisive
        is_unknown |= grade is None
    return None if is_unknown else not decisive
