"""The training loop, written once for Python and for machine code."""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..compiler import Outcome
from ..engine import Checkpoint, Value, ancestors, forbid, switch
from ..engine.operations import where
from ..locales import say
from ..nn.module import state_of
from ..optim import Optimizer
from ..text import progress_bar
from .history import Diverged, History
from .objective import Metrics, Objective
from .runner import Runner, descend

Callback: TypeAlias = Callable[[History], object]

_NOT_A_NUMBER = (
    "the validation loss is NaN, so epochs cannot be compared: look for the cause with "
    "tg.find_nan(loss(model(x), y)) on the validation rows"
)


class Loop:
    """One call of `fit`. Its steps are: a full batch, a short one, and validation."""

    def __init__(
        self,
        objective: Objective,
        optimizer: Optimizer,
        patience: int | None,
        metrics: Metrics,
        callback: Callback | None,
    ) -> None:
        self.metrics, self.callback = metrics, callback
        self.objective, self.optimizer, self.patience = objective, optimizer, patience
        self.sampler = optimizer.sampler
        self.sampler.begin(len(objective.rows))
        self.sizes = [self.sampler.size, *filter(None, [self.sampler.n % self.sampler.size])]
        self.steps = [functools.partial(self._train, size) for size in self.sizes]
        self.steps += [functools.partial(self._validate)] if objective.held_out else []
        self.best = {name: leaf.detach() for name, leaf in self._leaves().items()}
        self.lowest, self.checked, self.heft = Value(np.inf, requires_grad=False), False, 0.0

    def _train(self, size: int) -> Outcome:
        """The textbook's step."""
        rows = self.sampler.draw(size)
        self.optimizer.zero_grad()
        cost = self.objective.penalized(rows)
        if not self.checked:
            self._check_graph(cost)
        return descend(cost, self.optimizer, cost.array)

    def _check_graph(self, cost: Value) -> None:
        """The first cost shows what the optimizer can reach."""
        self.checked, held, reached = True, set(self.optimizer.params), set(ancestors(cost))
        # Python goes through memory for each result, so large ones make compiling pay sooner.
        self.heft = float(np.mean([x.size * bool(x.op) for x in reached])) / 1500
        objective, named = self.objective, self.objective.model.named_parameters()
        owned = set(state_of([objective.model, objective.loss, objective.penalty]).leaves.values())
        if held - reached - owned and (new := [name for name, p in named if p not in held]):
            raise ValueError(
                f"the optimizer holds a weight that the model has lost, so {new[0]} would never be "
                "trained: make the optimizer after replacing a weight, or set the old one's .data"
            )
        fresh = [
            x for x in reached if x.op is None and x.requires_grad and x.number > self.lowest.number
        ]
        if any(getattr(x, "note", None) == "parameter" for x in fresh):
            raise ValueError(
                "a layer made inside forward would never be trained: make it in __init__"
            )
        cut = [name for name, p in named if p in held and p not in reached and p.ndim > 1]
        if cut and any(x.any() for x in fresh):  # a state that starts at zero is no such thing
            raise ValueError(
                f"no gradient reaches {cut[0]}, and forward makes a new Value from bare numbers: "
                "compute on Values throughout, without .data, or pass requires_grad=False"
            )

    def _leaves(self) -> dict[str, Value]:
        """What early stopping keeps: parameters and buffers."""
        parts = [self.objective.model, self.optimizer.params]
        return state_of(parts).leaves if self.patience else {}

    def _validate(self) -> Outcome:
        self.objective.model.eval()
        with switch(grad=False):
            cost = self.objective.validation_cost().array
        self.objective.model.train()
        forbid(cost != cost, lambda at: ValueError(_NOT_A_NUMBER))
        better = (cost < self.lowest.array) | (self.lowest.array == np.inf)
        self.lowest.assign(where(better, cost, self.lowest.array))
        for best, leaf in self._pairs():
            best.assign(where(better, leaf.array, best.array))
        return Outcome([cost], [])

    def _pairs(self) -> list[tuple[Value, Value]]:
        """By name, because `forward` may put a new Value in an old one's place."""
        pairs = [(self.best[name], x) for name, x in self._leaves().items() if name in self.best]
        return [(best, leaf) for best, leaf in pairs if best.shape == leaf.shape]

    def run(self, steps: int, keep: set[int], compile: bool | None, show: bool | None) -> History:
        objective, optimizer = self.objective, self.optimizer
        code = {"model": objective.model, "loss": objective.loss, "penalty": objective.penalty}
        # The more weights, the more a fused update saves in each step.
        worth = steps * (1 + sum(p.size for p in optimizer.params) / 50_000) / len(self.steps)
        shapes = *self.sizes, len(self.steps), *optimizer.remembers()
        runner = Runner(self.steps, code | {"optimizer": optimizer}, compile, worth, shapes)
        runner.state += [*self.best.values(), self.lowest]
        history = History(objective.loss, runner.reason)
        if self.patience:
            self._validate()  # the starting weights compete too
        self.record = self.lowest.item()
        try:
            with progress_bar(steps, say("step"), show) as report:
                for stop in sorted(keep | {steps}):
                    while history.steps < stop and not history.stopped_early:
                        count = min(runner.chunk, stop - history.steps, self._allowed(history))
                        last, ends_epoch = (
                            history.steps + count == steps,
                            count == self.sampler.left(),
                        )
                        self._advance(runner, history, count, last)
                        report(count)
                        if history.steps == 1:
                            runner.consider((steps - 1) * self.heft / len(self.steps))
                        if (self.metrics or self.callback) and (last or ends_epoch):
                            with runner.paused():
                                self._after_epoch(runner, history)
                            history.reason = runner.reason
                    if history.steps == stop and stop in keep:
                        named = objective.model.named_parameters()
                        history.weights[stop] = {name: np.array(p.array) for name, p in named}
        finally:
            for best, leaf in self._pairs():
                leaf.assign(best.array)
        return history

    def _allowed(self, history: History) -> int:
        """How far training can go before patience might run out, or the user's code is due."""
        if self.metrics or self.callback:
            return self.sampler.left()
        if self.patience is None:
            return 1 << 62
        return (self.patience - 1 - _waited(history)) * self.sampler.per_epoch + self.sampler.left()

    def _advance(self, runner: Runner, history: History, count: int, last: bool) -> None:
        """Take `count` steps."""
        ends = self.sampler.ends(count)
        plan = ends.astype(np.int8) if len(self.sizes) == 2 else np.zeros(count, np.int8)
        if self.objective.held_out:
            ends[-1] |= last
            plan = np.insert(plan, np.flatnonzero(ends) + 1, len(self.sizes))
        done, costs = runner.run(plan)
        finite, plan, history.reason = done == len(plan), plan[:done], runner.reason
        if self.objective.held_out:
            training = plan < len(self.sizes)
            self._note_scores(history, costs[~training].tolist())
            plan, costs = plan[training], costs[training]
        if self.sampler.per_epoch == 1:
            history.loss += costs.tolist()
        elif len(plan):
            rows = np.where(plan, float(self.sizes[-1]), self.sizes[0])
            costs = costs * self.sampler.n / rows if self.objective.summed else costs
            history.add(costs, rows, ends[: len(plan)])
        history.steps += len(plan)
        if not finite:
            raise Diverged(history)

    def _after_epoch(self, runner: Runner, history: History) -> None:
        objective, kept = self.objective, (history.metrics, history.validation_metrics)
        objective.model.eval()
        for data, series in zip((objective.rows, objective.held_out), kept if self.metrics else ()):
            before = Checkpoint(runner.state)  # looking must not change the course of training
            with switch(grad=False):
                scores = objective.scores(self.metrics, data) if data else {}
            before.restore()
            for name, score in scores.items():
                series.setdefault(name, []).append(score)
        if self.callback:
            size, answer = self.optimizer.batch_size, self.callback(history)
            if self.optimizer.batch_size != size:
                raise ValueError(
                    "the batch size cannot change during fit: return True from the callback, "
                    "then set it and call fit again"
                )
            history.stopped_early |= isinstance(answer, bool | np.bool_) and bool(answer)
        objective.model.train()

    def _note_scores(self, history: History, scores: list[float]) -> None:
        for epoch, score in enumerate(
            scores if self.patience else (), len(history.validation_loss)
        ):
            if score < self.record or self.record == np.inf:
                self.record, history.best_epoch = score, epoch
        history.validation_loss += scores
        history.stopped_early = self.patience is not None and _waited(history) >= self.patience


def _waited(history: History) -> int:
    """Epochs since the best one."""
    best = -1 if history.best_epoch is None else history.best_epoch
    return len(history.validation_loss) - 1 - best
