"""Keeping text from users and models harmless wherever it is shown."""

import re

from tablehand.text.redaction import scrub

# Unicode's categories Cc and Cs, but for the tab and the line feed.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without secrets, control characters (which drive a terminal) or surrogates (which cannot be encoded)."""
    return _UNPRINTABLE.sub("\ufffd", scrub(text).replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    # First, since half a secret would no longer be recognised.
    text = scrub(text)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_line(text: str, limit: int) -> str:
    return printable(shorten(" ".join(text.split()), limit))
