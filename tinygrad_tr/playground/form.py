"""Settings as an address holds them. Reading one also declares its control and its limits."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from ..formula import read_number
from ..locales import InputError, mistake, say
from ..text import shorten

T = TypeVar("T")

RATES = [float(f"{lead}e{power}") for power in range(-3, 2) for lead in (1, 1.5, 2, 3, 5, 7)] + [
    100
]


class Control(NamedTuple):
    name: str
    kind: str  # the macro that draws it
    label: str
    text: str  # as it was given
    default: str
    detail: object = None  # a slider's stops, a choice's options, a table's ticks


class Mistaken(Exception):
    """Messages, by the name of the control that they belong beside."""

    def __init__(self, problems: Mapping[str, object]) -> None:
        self.problems = {name: shorten(str(text), 300) for name, text in problems.items()}


class Form:
    """A setting that cannot be read gives its default, and `check` then raises `Mistaken`.

    >>> form = Form({"hidden": "8", "seed": "1"})
    >>> form.whole("hidden", 4, range(1, 33)), form.whole("seed", 1, range(100)), form.address()
    (8, 1, 'hidden=8')
    """

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = given
        self.controls: dict[str, Control] = {}
        self.problems: dict[str, InputError] = {}

    def text(
        self,
        name: str,
        default: str,
        read: Callable[[str], T],
        kind: str = "text",
        label: str = "",
        detail: object = None,
    ) -> T:
        """What `read` makes of a setting."""
        text, label = self.given.get(name, default), label or say(f"set_{name}")
        self.controls[name] = Control(name, kind, label, text, default, detail)
        try:
            return read(text)
        except InputError as error:
            self.problems[name] = error
            return read(default)

    def describe(self, name: str, detail: object, text: str = "") -> None:
        """Give a control a detail that depends on what was read, and perhaps a fuller text."""
        control = self.controls[name]
        text = text if text and name not in self.problems else control.text
        self.controls[name] = control._replace(detail=detail, text=text)

    def choice(self, name: str, options: Mapping[str, str], default: str = "") -> str:
        """A key of `options`; by default, the first."""

        def read(text: str) -> str:
            if text not in options:
                raise mistake("choose_from", options=", ".join(options.values()))
            return text

        return self.text(name, default or next(iter(options)), read, "choice", detail=options)

    def whole(self, name: str, default: int, stops: Sequence[int], most: int = 0) -> int:
        """A whole number from the slider's first stop up to `most`, or else its last."""
        return self.text(
            name,
            str(default),
            lambda text: read_whole(text, stops[0], most or stops[-1]),
            "number",
            detail=list(stops),
        )

    def number(
        self, name: str, default: float, stops: Sequence[float], *limits: float, label: str = ""
    ) -> float:
        """A number within the two `limits`, or else within the slider's stops."""
        low, high = limits or (stops[0], stops[-1])

        def read(text: str) -> float:
            if not text.strip() or not low <= (number := read_number(text)) <= high:
                raise mistake("number_between", low=low, high=high)
            return number

        return self.text(name, f"{default:g}", read, "number", label, list(stops))

    def rate(self, default: float) -> float:
        """The learning rate."""
        return self.number("lr", default, RATES, 1e-9, 1e9)

    def seed(self, default: int) -> int:
        """The seed."""
        return self.whole("seed", default, range(51), 2**32 - 1)

    def check(self) -> None:
        """Raise if any setting could not be read."""
        if self.problems:
            raise Mistaken(self.problems)

    def address(self) -> str:
        """The query that gives these settings again."""
        changed = {c.name: c.text for c in self.controls.values() if c.text != c.default}
        return urlencode(changed, safe=",*/")


def read_whole(text: str, low: int, high: int) -> int:
    """Digits alone: 60.000 may mean sixty thousand, so it is not taken for 60."""
    if not (re.fullmatch(r"\s*[0-9]{1,12}\s*", text) and low <= int(text) <= high):
        raise mistake("whole_between", low=low, high=high)
    return int(text)
