"""Keeping keys and passwords out of all that is saved or printed."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

HIDDEN = "[secret]"

_VARIABLES = ("OPENAI_API_KEY", "HF_TOKEN")
# These match a setting's name, in lower case and with an underscore between its words.
_SECRET_NAME = re.compile(
    r"((?<!mon)(?<!don)(?<!tur)(?<!hot)key|token|secret|password|passwd|passphrase|authorization|api_?keys"
    r"|(^|_)(pwd|auth|bearer|cookies?|credentials?|secrets|headers|signature|sig)|^code)(_?(v?\d+|value))?$"
)
_PART_OF_A_MODEL = re.compile(r"(eos|bos|pad|stop|image|sort|cache|answer|input|output|action|norm)_(key|token)$")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|-")
_KEY_SHAPE = re.compile(r"(?:(?:Bearer|Basic) |sk-|hf_)(?=\S*[A-Z\d])[\w.~+/=-]{20,}")
_RANDOM = re.compile(r"(?=[\w+=-]{0,200}\d)[\w+=-]{12}")
_LOGIN = re.compile(r"""(?<=://)([^\s/:@"\\]*+:)?([^\s/"\\]{1,500})(?=@)""")
_QUERY = re.compile(r"""(?<=[?&])([\w-]{1,40}=)([^\s&#"'\\]++)""")
# Local servers' manuals tell their users to set these.
_PLACEHOLDERS = {"none", "null", "empty", "dummy", "test", "local", "ollama", "lm-studio", "vllm", "not-needed"}
_ANNOUNCED = r"(?i:bearer|key|token|password)(?: provided| is)?[ :=']{1,3}"

_remembered: set[str] = set()


def is_secret(key: str) -> bool:
    """Whether a setting of this name, or one under it, is never saved."""
    return any(_SECRET_NAME.search(_words(part)) for part in key.split("."))


def remember(settings: Any, name: str = "", is_hidden: bool = False) -> None:
    """Have `scrub` take out the secrets of these settings from now on."""
    if isinstance(settings, Mapping):
        for key, value in settings.items():
            # Most headers hold no secret, and nor does the user's name beside a password.
            is_plain = _words(name).endswith("headers") or _words(str(key)).startswith(("user", "type"))
            is_random = _words(name).endswith("headers") and bool(_RANDOM.search(str(value)))
            remember(value, str(key), is_secret(str(key)) or is_random or (is_hidden and not is_plain))
    elif isinstance(settings, list | tuple):
        for value in settings:
            remember(value, name, is_hidden)
    elif isinstance(settings, str | int) and not isinstance(settings, bool):
        text = str(settings).strip()
        found = [password for _, password in _LOGIN.findall(text)]
        found += [value for key, value in _QUERY.findall(text) if is_secret(key[:-1])]
        if (is_hidden and not _PART_OF_A_MODEL.search(_words(name))) or _KEY_SHAPE.fullmatch(text):
            found.append(re.sub(r"(?i)^(authorization: *)?(bearer|basic|token) +", "", text))
        _remembered.update({*found, *map(unquote, found)} - {"", HIDDEN})


def without_secrets(settings: Any) -> Any:
    """The settings as they may be saved."""
    if isinstance(settings, Mapping):
        return {key: without_secrets(value) for key, value in settings.items() if not is_secret(str(key))}
    if isinstance(settings, list | tuple):
        return list(map(without_secrets, settings))
    return scrub(settings) if isinstance(settings, str) else settings


def scrub(text: str, is_echo: bool = False) -> str:
    """Hide every known secret, however it is escaped, and any password or key in an address.

    A secret that is a plain word could as well be one of ours, so it is hidden only after the likes of "key:",
    or where the text `is_echo`: that of a model or its server.
    """
    secrets = frozenset({*_remembered, *(os.environ.get(name, "").strip() for name in _VARIABLES)} - {""})
    for pattern in _patterns(secrets, is_echo):
        text = pattern.sub(rf"\g<1>{HIDDEN}", text)
    if "://" in text:
        text = _LOGIN.sub(rf"\g<1>{HIDDEN}", text)
        text = _QUERY.sub(lambda found: found[1] + HIDDEN if is_secret(found[1][:-1]) else found[0], text)
    return text


def scrub_echoes(value: Any) -> Any:
    """Scrub every string in what a model says of itself, in any nesting."""
    if isinstance(value, Mapping):
        return {key: scrub_echoes(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(scrub_echoes, value))
    return scrub(value, is_echo=True) if isinstance(value, str) else value


def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower()


@lru_cache(maxsize=8)
def _patterns(secrets: frozenset[str], is_echo: bool) -> list[re.Pattern[str]]:
    """A regex for each secret, longest first, as one may hold another. Each pattern's one group is kept."""
    patterns = []
    for secret in sorted(secrets, key=len, reverse=True):
        spelled = "".join(map(_spellings, secret))
        is_word = len(secret) < 12 and (secret.isalpha() or secret.isdigit())
        # Hiding a key of "0" or "none" everywhere would damage plans.
        is_anywhere = len(secret) > 3 and secret.lower() not in _PLACEHOLDERS and (is_echo or not is_word)
        if is_anywhere and len(secret) >= 8:
            patterns.append(f"(){spelled}")
        else:
            start = r"(?<![A-Za-z0-9])|(?<=\\[nrt])" if is_anywhere else _ANNOUNCED
            patterns.append(rf"({start})(?!(?<=\[)secret\]){spelled}(?![A-Za-z0-9])")
    return list(map(re.compile, patterns))


def _spellings(char: str) -> str:
    """A regex for a character as it is, and as JSON, an address or HTML may write it."""
    code = ord(char)
    named = {"&": "|&amp;", '"': "|&quot;", "<": "|&lt;", ">": "|&gt;"}.get(char, "")
    plain = char if char.isalnum() else rf"\\{{0,7}}{re.escape(char)}"
    return rf"(?:(?i:\\{{1,4}}u{code:04x}|%{code:02x}|&#x{code:x};|&#{code};){named}|{plain})"
