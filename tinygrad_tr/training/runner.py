"""Running many steps, in Python or compiled, in chunks short enough for progress and Ctrl-C."""

import contextlib
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from types import FunctionType

import numpy as np

from ..compiler import COMPILING, Code, Outcome, RecordingError, Step, unavailable
from ..compiler.kinds import is_known
from ..compiler.safety import Changed, doubt, is_all_ours, snapshot_of
from ..compiler.snapshot import Snapshot
from ..engine import Array, Checkpoint, Stream, Value, walk
from ..engine.operations import all_finite
from ..engine.value import counter
from ..nn.module import members, state_of
from ..optim import Optimizer

_CHUNK_SECONDS = 0.08
_STEPS_TO_COMPILE = 800  # steps in Python that take as long as compiling one
_STEPS_TO_RECORD = 25  # the same for recording one whose machine code exists
_LARGE = 3000  # nodes in a graph
_TOO_SHORT = "the run is too short for compiling to pay"

_steps_asked: Counter[int] = Counter()


def descend(cost: Value, optimizer: Optimizer, *outputs: Array) -> Outcome:
    """`cost.backward()` and `optimizer.step()`, but with no `.grad` touched beyond its own."""
    found = walk(cost, np.ones(cost.shape, cost.dtype)[()])
    for p in optimizer.params:
        if p in found:
            p.grad = p.grad + found[p] if p.has_grad or p.grad.any() else found[p]
    optimizer.step()
    memory = [kept for values in optimizer.memory().values() for kept in values]
    return Outcome(list(outputs), [x.array for x in (cost, *optimizer.params, *memory)])


def _structure(code: Code, snapshot: Snapshot, shapes: Hashable) -> int:
    """What runs that could share their machine code have in common."""
    found = (x for _, x in members(dict(code)))
    parts = ((x.shape, x.dtype) if isinstance(x, Value) else type(x).__name__ for x in found)
    functions = (x.__code__ for _, x in snapshot.reached.values() if type(x) is FunctionType)
    return hash((*parts, frozenset(functions), shapes))


def _state(code: Code) -> list[Value | Stream]:
    """An optimizer's memory is made here, since one made while recording would not be carried."""
    parts = [(x.memory(), vars(x)) if isinstance(x, Optimizer) else x for x in code.values()]
    found = state_of(parts)
    return [*found.leaves.values(), *found.streams.values()]


class Runner:
    """Runs plans: lists of positions in `steps`. A step that fails or is not finite is undone.

    The steps call `code`. `length` is about how many of each will be asked for.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        code: Code,
        compile: bool | None,
        length: float,
        shapes: Hashable = None,
    ) -> None:
        self.steps, self.insist, self.chunk = steps, compile is True, 1
        self.state = _state(code)
        self.code, self.shapes = code, shapes
        self.reason = {None: _TOO_SHORT, False: "compile=False"}.get(compile)  # for using Python
        self.structure = 0
        self.snapshot: Snapshot | None = None
        self.forgiven, self.changes, self.taken = False, 0, 0
        self.attempts = 2  # a first call may set things up, so one change of state is forgiven
        if compile:
            self._start(is_all_ours(snapshot_of(code, vouched=True)))
        self.consider(length)

    def consider(self, length: float) -> None:
        """Compile after all, if that pays with the work of so many more usual steps."""
        if self.reason != _TOO_SHORT or length < _STEPS_TO_RECORD:
            return
        ours = is_all_ours(snapshot := snapshot_of(self.code))
        if len(_steps_asked) > 1000:
            _steps_asked.clear()
        self.structure = _structure(self.code, snapshot, self.shapes)
        _steps_asked[self.structure] += round(length)  # short runs add up until compiling pays
        if not ours and (problem := doubt(snapshot)):
            self.reason = problem
        elif _steps_asked[self.structure] >= _STEPS_TO_COMPILE:
            self.reason = None
            self._start(ours)

    def _start(self, ours: bool) -> None:
        if reason := unavailable():
            return self._give_up(RecordingError(reason))
        with COMPILING:
            from ..compiler.runner import CompiledRunner

            self.machine = CompiledRunner(self.steps, None if ours else self.code, self.insist)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """While a user's code runs between steps. What it changes, the steps must see."""
        if self.reason is not None:
            yield
            return
        self.snapshot = snapshot = self.snapshot or snapshot_of(self.code)
        fixed = [*self.machine.constant]
        numbers = [x.array.tobytes() for x in fixed]
        yield
        seen = all(is_known(x) for _, x in snapshot.reached.values())
        if seen and snapshot.holds() and numbers == [x.array.tobytes() for x in fixed]:
            return
        self.snapshot, self.changes = None, self.changes + 1
        self.state = [*dict.fromkeys(self.state + _state(self.code))]
        self.machine.forget()
        self.machine.code = None if is_all_ours(snapshot_of(self.code)) else self.code
        if not self.insist and self.changes > 5 + self.taken / _STEPS_TO_RECORD:
            self.reason = (
                f"{snapshot.changed() or 'a buffer'} changes too often for compiling to pay"
            )

    def _give_up(self, error: RecordingError) -> None:
        if self.insist:
            raise error
        self.reason = error.reason

    def run(self, plan: Array) -> tuple[int, Array]:
        """How many steps succeeded, and all their outputs in one flat array."""
        start, done, collected = time.perf_counter(), 0, [np.empty(0)]
        while done < len(plan):
            count, outputs = (0, None) if self.reason else self._compiled(plan[done:])
            if not count:  # where machine code gave up, Python finds out why
                if (outputs := self._in_python(self.steps[plan[done]])) is None:
                    break
                if not self.forgiven:
                    self.reason = (
                        self.reason or "a step met numbers that only Python handles exactly"
                    )
            done += count or 1
            collected += outputs or []
        self.taken += done
        pace = len(plan) / max(time.perf_counter() - start, 1e-6)
        self.chunk = max(1, min(int(pace * _CHUNK_SECONDS), 1 << 16))
        return done, np.concatenate(collected, axis=None)

    def _compiled(self, plan: Array) -> tuple[int, list[Array] | None]:
        self.forgiven = False
        try:
            with Checkpoint(self.state):
                count, outputs = self.machine.run(plan)
        except RecordingError as error:
            self.attempts -= 1
            self.forgiven = isinstance(error, Changed) and self.attempts > 0
            if self.forgiven:  # Python's call may change what the other steps were recorded with
                self.machine.forget()
            else:
                self._give_up(error)
            return 0, None
        return count, [outputs]

    def _in_python(self, step: Step) -> list[Array] | None:
        with Checkpoint(self.state) as before:
            start = next(counter)
            outputs, finite = step()
            if next(counter) - start > _LARGE:  # no short run should have to pay for that
                _steps_asked.pop(self.structure, None)
            if all(map(all_finite, finite)):
                return outputs
            before.restore()
        return None
