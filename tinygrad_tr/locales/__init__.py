"""Everything that the commands and pictures say: one JSON file for each language."""

import functools
import json
import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

LANGUAGES = ("en", "tr")

_chosen: ContextVar[str | None] = ContextVar("language", default=None)


@functools.cache
def catalogue(code: str) -> dict[str, str]:
    """Every message of one language, by its key."""
    return dict(json.loads(Path(__file__).with_name(f"{code}.json").read_bytes()))


def current_language() -> str:
    """The language that was chosen, or else the locale's."""
    if chosen := _chosen.get():
        return chosen
    names = map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.setlocale(locale.LC_CTYPE)
    return "tr" if name.lower().startswith(("tr", "turkish")) else "en"


@contextmanager
def language(code: str | None) -> Iterator[None]:
    """Speak "en" or "tr" inside a block; None follows the locale.

    >>> with language("tr"):
    ...     print(say("step"))
    adım
    """
    if code not in (*LANGUAGES, None):
        raise ValueError(f"the language must be one of {LANGUAGES}, not {code!r}")
    token = _chosen.set(code)
    try:
        yield
    finally:
        _chosen.reset(token)


def say(key: str, /, **fields: object) -> str:
    """The message under `key`, in the current language."""
    return catalogue(current_language())[key].format(**fields)


class InputError(ValueError):
    """A mistake in what the user gave, with its cause and its remedy."""


def mistake(key: str, /, **fields: object) -> InputError:
    """The error that the message under `key` describes."""
    return InputError(say(key, **fields))
