"""Keeping text from users and models harmless wherever it is shown."""

import unicodedata

from tablehand.text.redaction import scrub


def printable(text: str) -> str:
    """The text without secrets, control characters (which drive a terminal) or surrogates (which cannot be encoded)."""
    return "".join(
        "\ufffd" if unicodedata.category(char) in ("Cc", "Cs") and char not in "\n\t" else char
        for char in scrub(text).replace("\r\n", "\n")
    )


def shorten(text: str, limit: int) -> str:
    # First, since half a secret would no longer be recognised.
    text = scrub(text)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_line(text: str, limit: int) -> str:
    return printable(shorten(" ".join(text.split()), limit))
