"""`Predictor`: the questions, and the models that answer from them."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from .. import nn, storage
from ..engine import Array, Value, as_value
from ..files import Where
from ..locales import mistake
from .kinds import KINDS
from .questions import Question, digest
from .target import Target


class Member(nn.Module):
    """Paths from the features, whose outputs add up: a linear one, and any with hidden layers.

    It keeps the scaling that it learned from its own training rows.
    """

    def __init__(self, width: int, paths: Sequence[nn.MLP] = ()) -> None:
        self.paths = list(paths)
        self.center = Value(np.zeros(width), requires_grad=False)
        self.scale = Value(np.ones(width), requires_grad=False)
        self.target_center = Value(0, requires_grad=False)
        self.target_scale = Value(1, requires_grad=False)

    def with_paths(self, paths: Sequence[nn.MLP]) -> "Member":
        """Another member with the same scaling."""
        member = copy.copy(self)
        member.paths = list(paths)
        return member

    def scaled(self, x: Array, part: slice = slice(None)) -> Array:
        """Features as the paths take them. An unknown answer counts as the average one."""
        x = (x - self.center.array[part]) * self.scale.array[part]
        return np.where(np.isnan(x), 0, x)

    def forward(self, x: Array) -> Value:
        """A probability for each class, or one column of numbers."""
        return as_value(self.what_if(x)(slice(0), x[:, :0]))

    def what_if(self, x: Array) -> Callable[[slice, Array], Array]:
        """A function that gives the output for `x` with one part of its features replaced.

        Only that part goes through the first layers again. Axes in front give several at once.
        """
        z, paths = self.scaled(x), [[p.array for p in path.parameters()] for path in self.paths]
        firsts = [z @ weight + bias for weight, bias, *_ in paths]

        def output(part: slice, features: Array) -> Array:
            change, out = self.scaled(features, part) - z[:, part], np.zeros(1)
            for (first, _, *rest), h in zip(paths, firsts):
                h = h + change @ first[part]
                for weight, bias in zip(rest[::2], rest[1::2]):
                    h = np.maximum(h, 0) @ weight + bias
                out = out + h
            if out.shape[-1] == 1:
                return np.asarray(out * self.target_scale.array + self.target_center.array)
            powers = np.exp(out - out.max(-1, keepdims=True))
            return np.asarray(powers / powers.sum(-1, keepdims=True))

        return output


class Predictor(nn.Module):
    """What `train` makes and `predict` uses. It holds no rows and no answers' text.

    >>> tables.train(answers, "buys").model.save(folder / "model.safetensors")
    >>> [question.name for question in tables.load(folder / "model.safetensors").questions]
    ['age', 'has a cat']
    """

    def __init__(
        self, questions: list[Question], target: Target, members: list[Member], learned: bool | None
    ) -> None:
        self.questions, self.target, self.members = questions, target, members
        self.learned = learned  # None if that is not known
        self.learned_from: list[Where] = []  # which predictions must not replace; never saved

    def save(self, path: Where) -> None:
        """Write one safetensors file."""
        table = {
            "questions": [question._asdict() for question in self.questions],
            "target": self.target._asdict(),
            "members": len(self.members),
            "paths": [len(path.parameters()) // 2 for path in self.members[0].paths],
            "learned": self.learned,
        }
        storage.write_file(path, self, None, {"table": table})


def load(path: Where) -> Predictor:
    """Read a model that `train` made. See `Predictor` for an example."""
    with storage.read_file(path) as (tensors, facts):
        if "table" not in facts:
            raise mistake("model_not_table", path=path)
        table = facts["table"]
        if facts["version"] == 1:  # it had one network for each member, and the options' text
            tensors = {name.replace(".network.", ".paths.0."): x for name, x in tensors.items()}
            table |= {"paths": [table["layers"]], "learned": None}
            for question in table["questions"]:
                question["options"] = [*map(digest, question["options"])]
        questions, target = [Question(**q) for q in table["questions"]], Target(**table["target"])
        if not (table["members"] > 0 and table["paths"] and all(map(_is_sound, questions))):
            raise ValueError("no members, or a question that train cannot have made")
        ends = sum(question.width for question in questions), len(target.classes) or 1
        members = [
            Member(ends[0], [_path(tensors, f"members.{i}.paths.{k}", n, ends) for k, n in paths])
            for i in range(table["members"])
            for paths in [enumerate(table["paths"])]
        ]
        model = Predictor(questions, target, members, table["learned"])
        storage.refuse_unless_finite(path, tensors)
        storage.restore(path, tensors, facts, model)
        return model


def _is_sound(question: Question) -> bool:
    rising = np.all(np.diff(np.array(question.knots, float)) > 0)
    return bool(question.kind in KINDS and rising and 0 <= question.ranked <= len(question.options))


def _path(tensors: dict[str, Array], name: str, layers: int, ends: tuple[int, int]) -> nn.MLP:
    """One of the right shape. Its sizes come from the tensors, so the file bounds its memory."""
    shapes = [tensors[f"{name}.layers.{2 * i}.weight"].shape for i in range(layers)]
    sizes = [ends[0], *(shape[1] for shape in shapes)]
    if sizes[:-1] != [shape[0] for shape in shapes] or sizes[-1] != ends[1]:
        raise ValueError("the layers do not fit the questions")
    return nn.MLP(sizes, seed=0)
