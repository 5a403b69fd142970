"""The base of the typed documents that commands store."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """A pydantic model of a stored document. `files.as_json` writes it, in the order of its fields."""

    # Each schema is built on first use, which keeps a command's start short.
    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, validate_by_name=True)

    def with_changes(self, **changes: object) -> Self:
        """A copy with these fields changed, unchecked."""
        return self.model_copy(update=changes)


def omitted_if_none() -> Any:
    """A field that a document has only where it has a value."""
    return Field(None, exclude_if=lambda value: value is None)
