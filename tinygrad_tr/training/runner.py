"""Running many steps, in Python or compiled, in chunks short enough for progress and Ctrl-C."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence
from importlib.util import find_spec

import numpy as np

from ..compiler import COMPILING, Code, Outcome, RecordingError, Step, foreign, reach
from ..engine import Array, Checkpoint, Stream, Value, walk
from ..engine.operations import all_finite
from ..nn.module import members, state_of
from ..optim import Optimizer

_CHUNK_SECONDS = 0.08
_STEPS_TO_COMPILE = 800  # steps in Python that take as long as compiling one
STEPS_TO_RECORD = 25  # the same for recording one whose machine code exists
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


def _reason_for_python(code: Code, steps: float, shapes: Hashable) -> str | None:
    """Why the default is not to compile; runs of the same structure add up until it pays."""
    if steps < STEPS_TO_RECORD:
        return _TOO_SHORT
    if culprit := foreign(reach(code)):
        return f"{culprit} is your own code: compile=True compiles it too"
    found = (x for _, x in members(dict(code)))
    parts = ((x.shape, x.dtype) if isinstance(x, Value) else type(x) for x in found)
    _steps_asked[key := hash((*parts, shapes))] += round(steps)
    return None if _steps_asked[key] >= _STEPS_TO_COMPILE else _TOO_SHORT


class Runner:
    """Runs plans: lists of positions in `steps`. A step that fails or is not finite is undone.

    The steps call `code`. `length` is about how many of each will be asked for.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        code: Code,
        compile: bool | None,
        length: float = 0,
        shapes: Hashable = None,
    ) -> None:
        self.steps, self.insist, self.chunk = steps, compile is True, 1
        parts = [(x.memory(), vars(x)) if isinstance(x, Optimizer) else x for x in code.values()]
        found = state_of(parts)
        self.state: list[Value | Stream] = [*found.leaves.values(), *found.streams.values()]
        self.code, self.shapes = code, shapes
        self.reason = {None: _TOO_SHORT, False: "compile=False"}.get(compile)  # for using Python
        if compile:
            self._start()
        self.consider(length)

    def consider(self, length: float) -> None:
        """Compile after all, if that pays with the work of so many more usual steps."""
        if self.reason == _TOO_SHORT:
            self.reason = _reason_for_python(self.code, length, self.shapes)
            if self.reason is None:
                self._start()

    def _start(self) -> None:
        if find_spec("llvmlite") is None:
            return self._give_up(RecordingError("compiling needs llvmlite: install it"))
        with COMPILING:
            from ..compiler.runner import CompiledRunner

            checked = self.insist and foreign(reach(self.code))  # our own code needs no watching
            self.machine = CompiledRunner(self.steps, self.code if checked else None)

    def forget(self) -> None:
        """Record the steps anew when they are next due."""
        if self.reason is None:
            self.machine.forget()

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
                self.reason = self.reason or "a step met numbers that only Python handles exactly"
            done += count or 1
            collected += outputs or []
        pace = len(plan) / max(time.perf_counter() - start, 1e-6)
        self.chunk = max(1, min(int(pace * _CHUNK_SECONDS), 1 << 16))
        return done, np.concatenate(collected, axis=None)

    def _compiled(self, plan: Array) -> tuple[int, list[Array] | None]:
        try:
            with Checkpoint(self.state):
                count, outputs = self.machine.run(plan)
        except RecordingError as error:
            self._give_up(error)
            return 0, None
        return count, [outputs]

    def _in_python(self, step: Step) -> list[Array] | None:
        with Checkpoint(self.state) as before:
            outputs, finite = step()
            if all(map(all_finite, finite)):
                return outputs
            before.restore()
        return None
