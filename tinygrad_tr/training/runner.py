"""Running many steps, eagerly or compiled, in chunks short enough for progress and Ctrl-C."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..arrays import all_finite
from ..engine import Array, Outcome, RecordingError, Step, Stream, Value, assign, current
from ..engine import gradients as gradients_of
from ..optim import Optimizer

_CHUNK_SECONDS = 0.08
_STEPS_TO_COMPILE = 800  # eager steps that take as long as compiling one
_STEPS_TO_RECORD = 25  # the same for recording one whose machine code exists

_steps_asked: Counter[Hashable] = Counter()


def pays_to_compile(structure: Hashable, steps: int) -> bool:
    """Whether runs of this structure, this one included, add up to the cost of compiling."""
    _steps_asked[structure] += steps
    enough = _steps_asked[structure] >= _STEPS_TO_COMPILE and steps >= _STEPS_TO_RECORD
    return enough and find_spec("llvmlite") is not None


def coefficient_stream(optimizer: Optimizer) -> Stream:
    """The optimizer's numbers for each coming step, in the type of its parameters."""
    dtype = np.result_type(*(p.dtype for p in optimizer.params))
    return Stream(
        lambda start, count: optimizer.coefficients(start, count).astype(dtype, copy=False),
        optimizer.steps,
    )


def descend(cost: Value, optimizer: Optimizer, coefficients: Stream, *outputs: Array) -> Outcome:
    """One step down from `cost`, for either runner."""
    gradients = gradients_of(cost, optimizer.params)
    updates = optimizer.update(gradients, list(current(coefficients.read(1))[0]))
    return Outcome(list(outputs), updates, [current(cost), *updates.values()])


class Runner:
    """Runs plans: lists of positions in `steps`. A step that is not finite has no effect."""

    def __init__(
        self, steps: Sequence[Step], state: Sequence[Value], compiled: bool, verify: bool
    ) -> None:
        self.steps = steps
        self.machine: Any = None
        self.chunk, self._most = 1, 1 << 16  # `chunk` is how long the next plan should be
        if compiled:
            if find_spec("llvmlite") is None:
                raise RecordingError("compiling needs llvmlite: install it, or use compile=False")
            from ..compiler import CompiledRunner

            self.machine = CompiledRunner(steps, state, verify)
            self._most = min(self._most, self.machine.most)
            self.chunk = min(self._most, self.machine.first)

    def run(self, plan: Array) -> tuple[int, Array]:
        """How many steps succeeded, and all their outputs in one flat array."""
        start = time.perf_counter()
        done, outputs = self.machine.run(plan) if self.machine else (0, np.empty(0))
        if done < len(plan):  # where machine code gave up, Python finds out why
            more, rest = self._run_eagerly(plan[done:])
            done, outputs = done + more, np.concatenate([outputs, *rest], axis=None)
        pace = len(plan) / max(time.perf_counter() - start, 1e-6)
        self.chunk = max(1, min(int(pace * _CHUNK_SECONDS), self._most))
        return done, outputs

    def _run_eagerly(self, plan: Array) -> tuple[int, list[Array]]:
        collected: list[Array] = []
        for done, which in enumerate(plan.tolist()):
            outputs, updates, finite = self.steps[which]()
            if not all(map(all_finite, finite)):
                return done, collected
            assign(updates)
            collected += outputs
        return len(plan), collected
