"""Keeping keys and passwords out of all that is saved or printed."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from tablehand.text.secret_settings import is_header, keys_in_environment, secrecy
from tablehand.text.secret_settings import is_secret as is_secret

# What stands for a credential. An uncertain setting has a hash in its place, as in [hidden-1a2b3c4d].
HIDDEN = "[secret]"
HASHED = re.compile(r"\[hidden-[\da-f]{8}\]")
PLACEHOLDER = re.compile(f"{re.escape(HIDDEN)}|{HASHED.pattern}")

_RANDOM = re.compile(r"(?=[\w+=-]{0,200}\d)[\w+=-]{12}")
_WORDS = re.compile(r"(?i)(?!.*(secret|key|token|pass))[a-z]{1,12}([_. ][a-z]{1,12})*")
_LOGIN = re.compile(r"""(?<=://)([^\s/:@"\\]*+:)?([^\s/"\\]{1,500})(?=@)""")
_QUERY = re.compile(r"""(?<=[?&])([\w-]{1,40})=([^\s&#"'\\]++)""")
# Local servers' manuals tell their users to set these.
_DUMMY_KEYS = {"none", "null", "empty", "dummy", "test", "local", "ollama", "lm-studio", "vllm", "not-needed"}
_ANNOUNCED = r"(?i:bearer|key|token|password)(?: provided| is)?[ :=']{1,4}"


class _Secret(NamedTuple):
    """A value to hide. `may_be_words` is for an uncertain one such as DONE, which a model's reply may well need."""

    text: str
    may_be_words: bool = False


_remembered: set[_Secret] = set()


def remember(settings: Any, name: str = "") -> None:
    """Have `scrub` take out the secrets of these settings from now on."""
    if isinstance(settings, Mapping):
        for key, value in settings.items():
            remember(value, f"{name}.{key}")
    elif isinstance(settings, list | tuple):
        for value in settings:
            remember(value, name)
    elif isinstance(settings, str | int) and not PLACEHOLDER.fullmatch(text := str(settings).strip()):
        for _, password in _LOGIN.findall(text):
            remember(password, "password")
        for key, value in _QUERY.findall(text):
            remember(value, f"query.{key}")
        level, last_name = secrecy(name, settings), name.rpartition(".")[2].lower()
        # Most headers hold no secret, and nor does the user's name beside a password.
        is_plain_header = level == "uncertain" and is_header(name) and not _RANDOM.search(text)
        is_plain = (is_plain_header or last_name.startswith(("user", "type"))) and not is_secret(last_name)
        text = re.sub(r"(?i)^(authorization: *)?(bearer|basic|token) +", "", text)
        if text and level != "ordinary" and not is_plain:
            may_be_words = level == "uncertain" and bool(_WORDS.fullmatch(text))
            _remembered.update({_Secret(text, may_be_words), _Secret(unquote(text), may_be_words)})


def as_saved(settings: Any, name: str = "") -> Any:
    """The settings as they may be saved, with a placeholder for each secret."""
    if settings is None or (isinstance(settings, str) and PLACEHOLDER.fullmatch(settings)):
        return settings
    if (level := secrecy(name, settings)) != "ordinary":
        return HIDDEN if level == "credential" else _hashed(str(settings))
    if isinstance(settings, Mapping):
        return {key: as_saved(value, f"{name}.{key}") for key, value in settings.items()}
    if isinstance(settings, list | tuple):
        return [as_saved(value, name) for value in settings]
    if isinstance(settings, str):
        return scrub(_QUERY.sub(_saved_parameter, settings) if "://" in settings else settings)
    return settings


def without_secrets(settings: Any) -> Any:
    """The settings as two runs are compared by: as they are saved, but without the credentials, which may change."""
    return _without_credentials(as_saved(settings))


def without_logins(text: str) -> str:
    """The text without the passwords and keys in its addresses."""
    if "://" not in text:
        return text
    return _QUERY.sub(_hidden_credential, _LOGIN.sub(rf"\g<1>{HIDDEN}", text))


def scrub(text: str, is_echo: bool = False) -> str:
    """Hide every known secret, however it is escaped, and any password or key in an address.

    A secret that is a plain word could as well be one of ours, so it is hidden only after the likes of "key:",
    or where the text `is_echo`: that of a model or its server.
    """
    for pattern in _patterns(frozenset({*_remembered, *map(_Secret, keys_in_environment())}), is_echo):
        text = pattern.sub(rf"\g<1>{HIDDEN}", text)
    if "://" in text:
        text = _QUERY.sub(_hidden_parameter, _LOGIN.sub(rf"\g<1>{HIDDEN}", text))
    return text


def scrub_echoes(value: Any) -> Any:
    """Scrub every string in what a model says of itself, in any nesting."""
    if isinstance(value, Mapping):
        return {key: scrub_echoes(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(scrub_echoes, value))
    if isinstance(value, str):
        return HIDDEN if _Secret(value, may_be_words=True) in _remembered else scrub(value, is_echo=True)
    return value


def _without_credentials(saved: Any) -> Any:
    if isinstance(saved, list):
        return list(map(_without_credentials, saved))
    if not isinstance(saved, Mapping):
        return saved
    return {
        key: _without_credentials(value)
        for key, value in saved.items()
        if secrecy(str(key), value) != "credential" and not (isinstance(value, str) and value == HIDDEN)
    }


@lru_cache(maxsize=256)
def _hashed(text: str) -> str:
    # The hash is slow, so that guessing is. Its salt is fixed, since separate runs and shards must agree.
    digest = hashlib.scrypt(text.encode(errors="replace"), salt=b"tablehand setting", n=2**14, r=8, p=1, dklen=4)
    return f"[hidden-{digest.hex()}]"


def _saved_parameter(found: re.Match[str]) -> str:
    return f"{found[1]}={as_saved(found[2], f'query.{found[1]}')}"


def _hidden_parameter(found: re.Match[str]) -> str:
    is_shown = PLACEHOLDER.fullmatch(found[2]) or secrecy(f"query.{found[1]}", found[2]) == "ordinary"
    return found[0] if is_shown else f"{found[1]}={HIDDEN}"


def _hidden_credential(found: re.Match[str]) -> str:
    return f"{found[1]}={HIDDEN}" if secrecy(f"query.{found[1]}", found[2]) == "credential" else found[0]


@lru_cache(maxsize=8)
def _patterns(secrets: frozenset[_Secret], is_echo: bool) -> list[re.Pattern[str]]:
    """A regex for each secret, longest first, as one may hold another. Each pattern's one group is kept."""
    patterns = []
    for secret, may_be_words in sorted(secrets, key=lambda secret: len(secret.text), reverse=True):
        spelled = "".join(map(_spellings, secret))
        is_word = len(secret) < 12 and (secret.isalpha() or secret.isdigit())
        # Hiding a key of "0" or "none" everywhere would damage plans.
        is_common = may_be_words or len(secret) <= 3 or secret.lower() in _DUMMY_KEYS
        is_anywhere = not is_common and (is_echo or not is_word)
        if is_anywhere and len(secret) >= 8:
            patterns.append(f"(){spelled}")
        else:
            start = r"(?<![A-Za-z0-9])|(?<=\\[nrt])" if is_anywhere else _ANNOUNCED
            patterns.append(rf"({start})(?!(?<=\[)(secret\]|hidden-)){spelled}(?![A-Za-z0-9])")
    return list(map(re.compile, patterns))


def _spellings(char: str) -> str:
    """A regex for a character as it is, and as JSON, an address or HTML may write it."""
    code = ord(char)
    named = {"&": "|&amp;", '"': "|&quot;", "<": "|&lt;", ">": "|&gt;"}.get(char, "")
    plain = char if char.isalnum() else rf"\\{{0,7}}{re.escape(char)}"
    return rf"(?:(?i:\\{{1,4}}u{code:04x}|%{code:02x}|&#x{code:x};|&#{code};){named}|{plain})"
