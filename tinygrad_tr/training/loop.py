"""The training loop, written once for eager and compiled steps."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ..engine import Array, Outcome, Stream, Value, assign, constant, current, no_grad
from ..engine.operations import where
from ..messages import say
from ..nn import Dropout
from ..optim import Optimizer
from ..text import progress_bar
from .history import Diverged, History
from .objective import Objective, Rows, is_built_in
from .runner import Runner, coefficient_stream, descend, pays_to_compile


class Loop:
    """The state of one call of `fit`. Its steps are: a full batch, a short one, validation."""

    def __init__(
        self,
        objective: Objective,
        optimizer: Optimizer,
        rows: Rows,
        held_out: Rows | None,
        patience: int | None,
    ) -> None:
        self.objective, self.optimizer, self.patience = objective, optimizer, patience
        self.n = len(rows.x)
        self.size = optimizer.begin(self.n)
        self.per_epoch = -(-self.n // self.size)
        optimizer.visited -= optimizer.visited % self.n % self.size  # if the batch size changed
        self.coefficients = coefficient_stream(optimizer)
        self.batch = self._batches([column for column in rows if column is not None])
        self.sizes = [self.size, *filter(None, [self.n % self.size])]
        self.steps = [functools.partial(self._train, size) for size in self.sizes]
        self.state = optimizer.state()
        self.validating = held_out is not None
        if held_out is not None:
            columns = [constant(column) for column in held_out if column is not None]
            self.steps.append(functools.partial(self._validate, columns))
        self.best = {p: Value(p._data, requires_grad=False) for p in optimizer.params if patience}
        self.lowest = Value(np.inf, requires_grad=False)
        self.state += [*self.best.values(), self.lowest]

    def _batches(self, columns: list[Array]) -> Callable[[int], list[Value]]:
        everything = [constant(column) for column in columns]
        if self.size == self.n:
            return lambda size: everything
        order = Stream(self.optimizer.order, self.optimizer.visited)
        return lambda size: [column[rows] for rows in [order.read(size)] for column in everything]

    def _train(self, size: int) -> Outcome:
        cost = self.objective.penalized(self.batch(size), size / self.n)
        return descend(cost, self.optimizer, self.coefficients, current(cost))

    def _validate(self, columns: list[Value]) -> Outcome:
        self.objective.model.eval()
        with no_grad():
            cost = current(self.objective.cost(*columns))
        self.objective.model.train()
        better = cost < current(self.lowest)
        pairs = [(self.lowest, cost), *((best, current(p)) for p, best in self.best.items())]
        return Outcome([cost], {v: where(better, new, current(v))[()] for v, new in pairs}, [])

    def phase(self) -> int:
        """The steps already taken in this epoch."""
        return self.optimizer.visited % self.n // self.size

    def _should_compile(self, steps: int) -> bool:
        optimizer, params = self.optimizer, self.optimizer.params
        if not (self.objective.is_built_in() and is_built_in(optimizer)):
            return False
        layers = (type(module) for _, module in self.objective.model.named_modules())
        shapes = ((p.shape, p.dtype) for p in params)
        recipe = type(self.objective.loss), optimizer.remembers(), self.validating
        structure = *layers, *shapes, *self.sizes, recipe
        usable = all(p.dtype.char in "fd" for p in params)
        # The more weights, the more a fused update saves in each step.
        worth = steps * (1 + sum(p.size for p in params) / 50_000) / len(self.steps)
        return usable and pays_to_compile(structure, round(worth))

    def run(self, steps: int, keep: set[int], compile: bool | None, show: bool | None) -> History:
        compiled = self._should_compile(steps) if compile is None else compile
        history = History(self.objective.loss, compiled)
        runner = Runner(self.steps, self.state, history.compiled, verify=compile is True)
        named = self.objective.model.named_parameters()
        with progress_bar(steps, say("step"), show) as report:
            for stop in sorted(keep | {steps}):
                while history.steps < stop and not history.stopped_early:
                    count = min(runner.chunk, stop - history.steps, self._steps_allowed(history))
                    last = history.steps + count == steps
                    with self._all_or_nothing():
                        finite = self._advance(runner, history, count, last)
                    if not finite:
                        raise Diverged(history)
                    report(count)
                if history.steps == stop and stop in keep:
                    history.weights[stop] = {name: np.array(p._data) for name, p in named}
        if history.best_epoch is not None:
            assign({p: best._data for p, best in self.best.items()})
        return history

    def _steps_allowed(self, history: History) -> int:
        """How far training can go before patience might run out."""
        if self.patience is None:
            return 1 << 62
        best = -1 if history.best_epoch is None else history.best_epoch
        waited = len(history.validation_loss) - 1 - best
        return (self.patience - waited) * self.per_epoch - self.phase()

    def _advance(self, runner: Runner, history: History, count: int, last: bool) -> bool:
        """Take `count` steps, and say whether all were finite."""
        ends = np.zeros(count, bool)
        ends[self.per_epoch - 1 - self.phase() :: self.per_epoch] = True
        plan = ends.astype(np.int8) if len(self.sizes) == 2 else np.zeros(count, np.int8)
        if self.validating:
            ends[-1] |= last
            plan = np.insert(plan, np.flatnonzero(ends) + 1, len(self.sizes))
        done, costs = runner.run(plan)
        finite, plan = done == len(plan), plan[:done]
        if self.validating:
            training = plan < len(self.sizes)
            self._note_scores(history, costs[~training].tolist())
            plan, costs = plan[training], costs[training]
        if self.per_epoch == 1:
            history.loss += costs.tolist()
            self.optimizer.visited += self.n * len(plan)
        elif len(plan):
            rows = np.take(self.sizes, plan)
            costs = costs * self.n / rows if self.objective.summed else costs
            history._add(costs, rows, ends[: len(plan)])
            self.optimizer.visited += int(rows.sum())
        history.steps += len(plan)
        self.optimizer.steps += len(plan)
        return finite

    def _note_scores(self, history: History, scores: list[float]) -> None:
        start = len(history.validation_loss)
        history.validation_loss += scores
        if self.patience is not None:
            lowest, best = self.lowest.item(), history.best_epoch
            unbeaten = best is not None and history.validation_loss[best] == lowest
            if lowest < np.inf and not unbeaten:
                history.best_epoch = start + scores.index(lowest)
            best = -1 if history.best_epoch is None else history.best_epoch
            history.stopped_early = len(history.validation_loss) - 1 - best >= self.patience

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """On Ctrl-C or an error, go back to a completed step: weights, optimizer and draws."""
        modules = self.objective.model.named_modules()
        draws = [(m.draws, m.draws.position) for _, m in modules if isinstance(m, Dropout)]
        state = {value: value._data for value in self.state}
        counters = self.optimizer.steps, self.optimizer.visited
        try:
            yield
        except BaseException:
            assign(state)
            self.optimizer.steps, self.optimizer.visited = counters
            for stream, position in draws:
                stream.position = position
            raise
