"""Recording: run one step on stand-ins, to learn a graph that holds for every later step too."""

import contextlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from ..engine import Array, Checkpoint, Observer, Operation, Stream, Value, switch
from ..engine.value import counter
from .traced import Node, Tape, Traced, users_line


class RecordingError(RuntimeError):
    """The code does something that machine code could not repeat."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(reason)

    def __str__(self) -> str:
        return f"{self.reason}; or use compile=False"


class Outcome(NamedTuple):
    """What a step reports. What it wrote and drew stands only if all of `finite` is finite."""

    outputs: list[Array]
    finite: list[Array]


Step: TypeAlias = Callable[[], Outcome]


class Recording(Observer):
    """Runs a step, and then undoes it. Each leaf that the step meets is given a stand-in."""

    def __init__(self, step: Step, cautious: bool = False) -> None:
        self.tape = Tape(cautious)
        self.leaves: dict[Value, Node] = {}  # those that are older than the step, as it found them
        self.draws: dict[Node, tuple[Stream, int]] = {}  # with the rows drawn before, in this step
        self.drawn: Counter[Stream] = Counter()
        self._before: dict[Value, Checkpoint] = {}
        self.start = next(counter)
        try:
            with switch(observer=self, grad=True):
                self.outputs, self.finite = ([*map(self.tape.argument, xs)] for xs in step())
            self.length = next(counter) - self.start  # in numbers of Values
            now = {leaf: self.tape.argument(leaf.array) for leaf in self.leaves}
            self.writes = {leaf: new for leaf, new in now.items() if new is not self.leaves[leaf]}
        finally:
            self.tape.open = False
            for checkpoint in self._before.values():
                checkpoint.restore()
            for stream, count in self.drawn.items():
                stream.position -= count

    def _input(self, array: Array) -> Node:
        array = array._real if isinstance(array, Traced) else array  # an earlier recording's
        return Node(None, (), array, bool(array.size) << len(self.leaves) + len(self.draws))

    def operation(self, op: Operation, inputs: list[Array]) -> Array:
        return op(*inputs)  # a stand-in among them notes it as one operation

    def read(self, state: object) -> None:
        if not isinstance(state, Value):
            raise RecordingError(f"{users_line()} reads a count of steps: give lr a schedule")
        if state.number < self.start and state not in self._before:
            self._before[state] = Checkpoint([state])
            self.leaves[state] = node = self._input(state.array)
            state.assign(cast(Array, Traced(self.tape, node)))

    write = read  # type: ignore[assignment]

    def draw(self, stream: object, rows: Array) -> Array:
        assert isinstance(stream, Stream)
        node = self._input(rows)
        self.draws[node] = stream, self.drawn[stream]
        self.drawn[stream] += len(rows)
        return cast(Array, Traced(self.tape, node))

    def varying(self, written: Collection[Value]) -> int:
        """The bits of the inputs that differ from step to step. Python must not have seen them."""
        inputs = [*self.draws, *(node for leaf, node in self.leaves.items() if leaf in written)]
        bits = sum(node.depends for node in inputs)
        for node, array, contents, place in self.tape.looks:
            if node.depends & bits or array.tobytes() != contents.tobytes():
                raise RecordingError(
                    f"machine code cannot read numbers that change from step to step, as {place} "
                    "does: write np.where for if or a mask, np.stack for np.array, and "
                    "v.data = ... to set a buffer; call .item(), and pick a batch's rows, outside"
                )
        return bits


@contextlib.contextmanager
def rehearsed() -> Iterator[None]:
    """An error that only a rehearsal meets is a reason for Python, which raises any real one."""
    try:
        with np.errstate(all="ignore"):
            yield
    except RecordingError:
        raise
    except Exception as error:
        raise RecordingError(f"recording met {type(error).__name__}: {error}") from error
