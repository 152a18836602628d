"""What the tabs have in common."""

import html
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..locales import say
from ..viz.pages import Page, fill
from ..viz.tensors import number
from .form import Form, Mistaken


class Lesson:
    """One tab with one set of settings. Nothing is worked out before a part asks for it."""

    name: ClassVar[str]  # of the tab, and of its template
    parts: ClassVar[tuple[str, ...]]  # the first is shown at once, and the others at rest

    @classmethod
    def read(cls, form: Form) -> Self:
        """The lesson that the form describes."""
        raise NotImplementedError

    def title(self) -> str:
        """Of the saved page."""
        return say(f"tab_{self.name}")

    @staticmethod
    def fixed(numbers: ArrayLike, places: int) -> list[str]:
        """With so many decimal places, unless that would make them long."""
        floats = np.ravel(numbers).tolist()
        return [f"{x:z.{places}f}".replace("-", "−") if abs(x) < 1e4 else number(x) for x in floats]

    @np.errstate(all="ignore")
    def part(self, name: str) -> str:
        """One part, as HTML."""
        return fill("part.html", __package__, lesson=self, part=name)

    def page(self) -> Page:
        """All parts, as one offline file. A later part that fails leaves its message."""
        parts = {}
        for name in self.parts:
            try:
                parts[name] = self.part(name)
            except Mistaken as error:
                if not parts:
                    raise
                parts[name] = (
                    f'<p class="alarm">{html.escape(" ".join(error.problems.values()))}</p>'
                )
        return Page(fill("saved.html", __package__, lesson=self, sections=parts))
