"""Records that users write too. They are read leniently, and an error names the place of the fault."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ValidationError, model_validator

from tablehand.errors import InputError, unknown
from tablehand.recipe.words import composed
from tablehand.storage.json_lines import fields
from tablehand.storage.records import Record
from tablehand.text.escaping import one_line

# In a validator's message it stands for the value's place, such as views[0].pose, which only `read` knows.
HERE = "\0"
_LARGEST_NUMBER = 1e9


class UserRecord(Record):
    """A record whose keys may be in any case, or null if left out. Each field needs a validator to word its errors."""

    @classmethod
    def read(cls, value: object, what: str) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            fault = error.errors()[0]
            place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"])
            raise InputError(str(fault["ctx"]["error"]).replace(HERE, place[1:] or what)) from None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: object) -> object:
        given = {key: child for key, child in fields(value, HERE).items() if child is not None}
        if others := [key for key in given if key not in cls.model_fields]:
            raise unknown(f"key of {HERE}:", others[0], cls.model_fields)
        if missing := [key for key, field in cls.model_fields.items() if field.is_required() and key not in given]:
            raise InputError(f"{HERE} has no {missing[0]}.")
        return given


def numbers(*shape: int) -> BeforeValidator:
    def read(value: object) -> object:
        cells = np.array(value, dtype=object)
        # Numbers that came from a table or from XML are often in quotes.
        with suppress(ValueError, OverflowError):
            is_numeric = cells.shape == shape and all(type(x) in (int, float, str) for x in cells.flat)
            if is_numeric and (np.abs(cells.astype(float)) < _LARGEST_NUMBER).all():
                return cells.astype(float).tolist()
        wanted = " rows of ".join(map(str, shape)) + " finite numbers" if shape else "a finite number"
        raise InputError(f"{HERE} must be {wanted}.")

    return BeforeValidator(read)


def word(choices: Collection[str] = ()) -> BeforeValidator:
    def read(value: object) -> str:
        if not isinstance(value, str) or len(value) > 100 or "<image>" in value.lower():
            raise InputError(f"{HERE} must be text of up to 100 characters, without <image>.")
        text = one_line(composed(value), 100).lower()
        if choices and text not in choices:
            raise unknown(HERE, text, choices)
        return text

    return BeforeValidator(read)


def must(be: str, is_valid: Callable[[Any], object]) -> BeforeValidator:
    def check(value: object) -> object:
        if not is_valid(value):
            raise InputError(f"{HERE} must be {be}.")
        return value

    return BeforeValidator(check)


def up_to(limit: int) -> BeforeValidator:
    return must(f"a list of up to {limit} entries", lambda value: isinstance(value, list) and len(value) <= limit)


Flag = Annotated[bool, must("true or false", lambda value: isinstance(value, bool))]
