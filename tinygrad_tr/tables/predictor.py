"""`Predictor`: the questions, and the networks that answer from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import nn, storage
from ..engine import Array, Value, no_grad
from ..files import Where
from ..locales import mistake
from .kinds import KINDS
from .questions import Question


class Target(NamedTuple):
    name: str
    task: str  # "binary", "multiclass" or "regression"
    classes: Sequence[str] = ()  # as the user spelled them; for "binary", no and then yes


class Member(nn.Module):
    """One network, with the scaling that it learned from its own training rows."""

    def __init__(self, sizes: Sequence[int], seed: int) -> None:
        self.network = nn.MLP(sizes, seed=seed)
        self.center = Value(np.zeros(sizes[0]), requires_grad=False)
        self.scale = Value(np.ones(sizes[0]), requires_grad=False)
        self.target_center = Value(0, requires_grad=False)
        self.target_scale = Value(1, requires_grad=False)

    def scaled(self, x: Array) -> Array:
        """Features as the network takes them. An unknown answer counts as the average one."""
        x = (x - self.center.array) * self.scale.array
        return np.where(np.isnan(x), 0, x)

    def forward(self, x: Array) -> Value:
        """A probability for each class, or one column of numbers."""
        with no_grad():
            out = self.network(self.scaled(x))
            if out.shape[1] > 1:
                return out.softmax()
            return out * self.target_scale + self.target_center


class Predictor(nn.Module):
    """What `train` makes and `predict` uses. It holds no rows, only averages and weights.

    >>> tables.train(answers, "buys").model.save(folder / "model.safetensors")
    >>> [question.name for question in tables.load(folder / "model.safetensors").questions]
    ['age', 'has a cat']
    """

    def __init__(self, questions: list[Question], target: Target, members: list[Member]) -> None:
        self.questions, self.target, self.members = questions, target, members
        self.learned_from: list[Where] = []  # which predictions must not replace; never saved

    def save(self, path: Where) -> None:
        """Write one safetensors file."""
        weights = [p for p in self.members[0].parameters() if p.ndim == 2]
        table = {
            "questions": [question._asdict() for question in self.questions],
            "target": self.target._asdict(),
            "members": len(self.members),
            "layers": len(weights),
        }
        storage.write_file(path, self, None, {"table": table})


def load(path: Where) -> Predictor:
    """Read a model that `train` made. See `Predictor` for an example."""
    with storage.read_file(path) as (tensors, facts):
        if "table" not in facts:
            raise mistake("model_not_table", path=path)
        table = facts["table"]
        questions, target = [Question(**q) for q in table["questions"]], Target(**table["target"])
        layers = [
            f"network.layers.{2 * i}.weight" for i in range(min(table["layers"], len(tensors)))
        ]
        members = []
        for i in range(table["members"]):
            shapes = [tensors[f"members.{i}.{layer}"].shape for layer in layers]
            sizes = [sum(question.width for question in questions), *(shape[1] for shape in shapes)]
            if sizes[:-1] != [shape[0] for shape in shapes] or sizes[-1] != (
                len(target.classes) or 1
            ):
                raise ValueError("the layers do not fit the questions")
            members.append(Member(sizes, seed=0))
        if not members or not all(question.kind in KINDS for question in questions):
            raise ValueError("no networks, or a question of an unknown kind")
        model = Predictor(questions, target, members)
        storage.refuse_unless_finite(path, tensors)
        storage.restore(path, tensors, facts, model)
        return model
