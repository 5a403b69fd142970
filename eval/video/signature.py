"""A mark at the end of a video or picture, by which a later command knows that it may replace the file."""

import hashlib
from pathlib import Path

_MARK = b"\n%tablehand "
_LENGTH = len(_MARK) + 17


def sign(path: Path) -> None:
    """Readers of pictures stop before the mark. To PDF it is a comment, and in an MP4 it lies in a box of padding."""
    box = (8 + _LENGTH).to_bytes(4) + b"free" if path.suffix.lower() == ".mp4" else b""
    signature = _signature(path.read_bytes() + box)
    with path.open("ab") as file:
        file.write(box + signature)


def is_signed(path: Path) -> bool:
    """False once anything has changed the file."""
    data = path.read_bytes() if path.is_file() else b""
    return data[-_LENGTH:] == _signature(data[:-_LENGTH])


def _signature(data: bytes) -> bytes:
    return _MARK + hashlib.sha256(data).hexdigest()[:16].encode() + b"\n"
