"""What `train` found, and how the command and the report say it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..locales import say
from ..text import printable
from .effects import FEWEST_GIVERS, Effect
from .predictor import Predictor
from .questions import Question
from .scoring import Band
from .target import Target

if TYPE_CHECKING:
    from ..viz import Page

FEWEST_PEOPLE = 20  # for a score


class Training(NamedTuple):
    """What `train` found. The scores are None if there were too few rows for them.

    >>> result = tables.train(answers, "buys")
    >>> result.scores["auc"], result.confusion, result.giveaways
    (1.0, [[30, 0], [0, 30]], ['has a cat'])
    """

    model: Predictor
    task: str
    rows: int
    skipped: int  # rows with no target
    people: int
    copies: int  # rows whose answers repeat another's
    group: str | None  # the columns that told people apart, joined by " + "
    columns: dict[str, str]  # each one's kind, or why it was left out
    ranges: dict[str, tuple[float, float]]  # of each column of numbers
    options: dict[str, dict[str, int]]  # how many people gave each; a scale's are in order
    notes: list[str]  # on how the file was read
    scores: dict[str, float] | None = None
    baseline: dict[str, float] | None = None
    learned: bool | None = None  # whether the loss beats the baseline's by two standard errors
    importance: dict[str, tuple[float, float]] | None = None  # rise in loss, and standard error
    effects: Sequence[Effect] = ()  # none unless it learned
    giveaways: Sequence[str] = ()  # questions that alone settle the target
    confusion: list[list[int]] | None = None  # the true class down, and the predicted across
    calibration: Sequence[Band] = ()

    def report(self) -> "Page":
        """One offline page with the findings. It shows no row, and no answer that few gave.

        >>> tables.train(answers, "buys").report().save(folder / "report.html")
        """
        from ..viz.pages import Page, fill

        return Page(
            fill("findings.html", __package__, result=self, wording=Wording(self, private=True))
        )


class Wording:
    """The sentences and cells that the command and the report share. The report's are `private`."""

    fewest = FEWEST_GIVERS

    def __init__(self, result: Training, private: bool = False) -> None:
        self.result, self.private, self.target = result, private, result.model.target
        named: list[Question | Target] = [*result.model.questions, self.target]
        self.titles = {name: name for name in result.columns}
        self.titles |= {x.name: f"{x.name}: {x.text}" for x in named if x.text}
        self.yes = printable(self.target.classes[-1]) if self.target.classes else ""

    def reading(self, name: str) -> str:
        """How a column was read, with its options or its range."""
        result, text = self.result, say(f"kind_{self.result.columns[name]}")
        if name in result.ranges:  # its ends are somebody's answers
            return (
                text if self.private else "{}: {:.10g} … {:.10g}".format(text, *result.ranges[name])
            )
        ranked = next((q.ranked for q in result.model.questions if q.name == name), 0)
        options = result.options.get(name, {})
        shown = {
            o: i < ranked
            for i, o in enumerate(options)
            if options[o] >= FEWEST_GIVERS * self.private
        }
        listed = [" < ".join(filter(shown.get, shown)), *(o for o in shown if not shown[o])]
        listed += [say("rare_options", count=len(options) - len(shown))] * (
            len(shown) < len(options)
        )
        return f"{text}: {' | '.join(filter(None, listed))}" if options else text

    def about_rows(self) -> list[str]:
        result, name = self.result, printable(self.titles[self.target.name])
        classes = printable(" | ".join(self.target.classes))
        lines = [say(f"task_{result.task}", name=name, classes=classes), *result.notes]
        lines += [say("rows_used", rows=result.rows, skipped=result.skipped)]
        if result.group and result.people < result.rows:
            names = [result.group] if result.group in result.columns else result.group.split(" + ")
            either = say("or").join(f'"{printable(name)}"' for name in names)
            lines += [say("rows_grouped", people=result.people, name=either)]
        return lines + [say("rows_copied", count=result.copies)] * (result.copies > 0)

    def scores(self) -> list[tuple[str, str, str]]:
        ours, theirs = self.result.scores or {}, self.result.baseline or {}
        return [(say(k, answer=self.yes), _rounded(ours[k]), _rounded(theirs[k])) for k in ours]

    def verdict(self) -> str:
        if self.result.learned is None:
            return say("no_score", fewest=FEWEST_PEOPLE)
        return say("learned" if self.result.learned else "learned_nothing")

    def warnings(self) -> list[str]:
        return [say("gives_away", name=printable(name)) for name in self.result.giveaways]

    def about_effects(self) -> str:
        return say(f"effects_{self.result.task}", answer=self.yes)

    def change(self, effect: Effect) -> str:
        """With as many digits as its margin allows."""
        change, margin = (x * (100 if self.target.classes else 1) for x in effect[2:4])
        size = max(margin, abs(change) / 30, 1 if self.target.classes else 0) or 1
        decimals = max(0, 1 - int(f"{size:e}".partition("e")[2]))
        outcome = f" {effect.outcome}" if self.result.task == "multiclass" else ""
        return f"{change:+z.{decimals}f} ± {margin:.{decimals}f}{outcome}"

    def reach(self) -> float:
        """How far from 0 the plot of effects goes. The interval of a very unclear one is cut."""
        return max(abs(e.change) + min(e.margin, abs(e.change)) for e in self.result.effects) or 1

    def ticks(self) -> list[float]:
        """For both axes of the calibration plot."""
        if self.target.classes:
            return [0, 0.25, 0.5, 0.75, 1]
        ends = [x for band in self.result.calibration for x in band[:4]]
        span = (max(ends) - min(ends)) or 1
        power = 10 ** math.floor(math.log10(span / 3))
        step = next(k * power for k in (1, 2, 5, 10) if k * power >= span / 3)
        return [i * step for i in range(math.floor(min(ends) / step), int(max(ends) // step) + 2)]


def _rounded(x: float) -> str:
    return f"{x:.4g}" if x < 1e4 else f"{x:.0f}"
