"""Model files: safetensors, with the architecture as JSON. docs/model-files.md has the format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
import safetensors
import safetensors.numpy

from . import nn
from .arrays import whole
from .engine import Array, Value, assign
from .files import Where, write
from .messages import InputError, mistake
from .optim import Optimizer

FORMAT, VERSION = "tinygrad_tr", 1
M = TypeVar("M", bound=nn.Module)

_PLAIN = {kind.__name__: kind for kind in (nn.Sigmoid, nn.Tanh, nn.ReLU)}
_STACKS = {kind.__name__: kind for kind in (nn.Sequential, nn.MLP)}


def save(path: Where, model: nn.Module, optimizer: Optimizer | None = None) -> None:
    """Write a model, and the optimizer's state if training is to go on. A failure loses nothing.

    >>> save(folder / "net.safetensors", nn.SurveyNet())
    >>> print(f"{load(folder / 'net.safetensors')([1, 0, 1]):.8f}")
    0.54384086
    """
    if not isinstance(model, nn.Module):
        raise TypeError("the order is save(path, model), with an nn.Module as the model")
    write_file(path, model, optimizer, {})


def write_file(
    path: Where, model: nn.Module, optimizer: Optimizer | None, facts: dict[str, Any]
) -> None:
    """`save`, with more entries for the metadata."""
    tensors = {name: np.array(value._data, order="C") for name, value in model.named_values()}
    facts = facts | {
        "architecture": _architecture(model, tensors),
        "frozen": [name for name, value in model.named_values() if not value.requires_grad],
        "dropout": {name: [m.seed, m.draws.position] for name, m in _dropouts(model)},
    }
    if optimizer is not None:
        tensors |= {
            name: np.array(v._data, order="C") for name, v in _memory(model, optimizer).items()
        }
        counters = {key: getattr(optimizer, key) for key in ("seed", "steps", "rows", "visited")}
        facts["optimizer"] = {"type": type(optimizer).__name__, **counters}
    metadata = {key: json.dumps(fact) for key, fact in facts.items()}
    write(
        path,
        safetensors.numpy.save(tensors, metadata | {"format": FORMAT, "version": str(VERSION)}),
    )


@overload
def load(path: Where) -> nn.Module: ...
@overload
def load(path: Where, into: M, optimizer: Optimizer | None = None) -> M: ...
def load(
    path: Where, into: nn.Module | None = None, optimizer: Optimizer | None = None
) -> nn.Module:
    """Read a model. A Module of your own is not rebuilt: make one and pass it as `into`.

    To resume training, pass the model and an optimizer made for it as before.

    >>> save(folder / "net.safetensors", nn.MLP([2, 3, 1], seed=1))
    >>> load(folder / "net.safetensors", into=nn.MLP([2, 3, 1], seed=2)).summary().split()[-1]
    '13'
    """
    if optimizer is not None and into is None:
        raise TypeError("to resume, give the optimizer's model too: load(path, model, optimizer)")
    with read_file(path) as (tensors, facts):
        if into is None and "table" in facts:
            raise mistake("model_is_table", path=path)
        return restore(path, tensors, facts, into, optimizer)


@contextmanager
def read_file(path: Where) -> Iterator[tuple[dict[str, Array], dict[str, Any]]]:
    """A file's tensors and metadata. Whatever proves malformed in the block is reported as such."""
    Path(path).open("rb").close()  # the usual errors for a missing or forbidden file
    try:
        with safetensors.safe_open(path, framework="np") as file:
            metadata = dict(file.metadata() or {})
            if metadata.pop("format", None) != FORMAT:
                raise mistake("model_foreign", path=path)
            if (version := int(metadata.pop("version"))) > VERSION:
                raise mistake("model_newer", path=path, version=version, known=VERSION)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        yield tensors, {key: json.loads(text) for key, text in metadata.items()}
    except InputError:
        raise
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RecursionError) as e:
        raise mistake("model_damaged", path=path) from e


def restore(
    path: Where,
    tensors: dict[str, Array],
    facts: dict[str, Any],
    into: nn.Module | None = None,
    optimizer: Optimizer | None = None,
) -> nn.Module:
    """Fill a model and an optimizer; nothing changes until everything has been checked."""
    if into is None and facts["architecture"] is None:
        raise mistake("model_needs_into", path=path)
    model = _build(facts["architecture"], tensors) if into is None else into
    values, counters = dict(model.named_values()), {}
    if optimizer is None:
        tensors = {name: x for name, x in tensors.items() if not name.startswith("optimizer/")}
    elif facts.get("optimizer", {}).get("type") != type(optimizer).__name__:
        raise mistake("model_optimizer", path=path, kind=type(optimizer).__name__)
    else:
        values |= _memory(model, optimizer)
        counters = {
            k: whole(k, facts["optimizer"][k], 0) for k in ("seed", "steps", "rows", "visited")
        }
    for name in [*values, *tensors]:
        saved, wanted = (side[name].shape if name in side else "-" for side in (tensors, values))
        if saved != wanted:
            raise mistake("model_mismatch", path=path, name=name, saved=saved, wanted=wanted)
    ours, theirs = (_layer_types(d) for d in (_describe(model), facts["architecture"]))
    if None not in ours + theirs and ours != theirs:
        raise mistake("model_other_layers", path=path)
    draws = [
        (
            m,
            whole("seed", facts["dropout"][name][0], 0),
            whole("draws", facts["dropout"][name][1], 0),
        )
        for name, m in _dropouts(model)
        if name in facts["dropout"]
    ]
    assign({value: tensors[name][()] for name, value in values.items()})
    for module, seed, position in draws:
        module.seed, module.draws.position = seed, position
    for key, number in counters.items():
        setattr(optimizer, key, number)
    for name in facts["frozen"] if into is None else ():
        values[name].requires_grad = False
    return model.eval()


def _dropouts(model: nn.Module) -> list[tuple[str, nn.Dropout]]:
    return [(name, m) for name, m in model.named_modules() if isinstance(m, nn.Dropout)]


def _memory(model: nn.Module, optimizer: Optimizer) -> dict[str, Value]:
    names = {value: name for name, value in model.named_values()}
    if not all(p in names for p in optimizer.params):
        raise mistake("model_other_parameters")
    return {
        f"optimizer/{kind}/{names[p]}": value
        for kind, values in optimizer.memory().items()
        for p, value in zip(optimizer.params, values)
    }


def _describe(module: nn.Module) -> dict[str, Any]:
    kind = type(module)
    if kind in _STACKS.values():
        return {"type": kind.__name__, "layers": [_describe(m) for m in vars(module)["layers"]]}
    if kind is nn.Dropout:
        return {"type": "Dropout", "p": vars(module)["p"]}
    return {"type": kind.__name__ if kind in (nn.Linear, nn.SurveyNet, *_PLAIN.values()) else None}


def _layer_types(description: dict[str, Any] | None) -> list[str | None]:
    if description and "layers" in description:
        return [kind for layer in description["layers"] for kind in _layer_types(layer)]
    return [description["type"] if description else None]


def _architecture(model: nn.Module, tensors: dict[str, Array]) -> dict[str, Any] | None:
    """The description, if it rebuilds the model: not with a user's classes or tied weights."""
    try:
        copy = _build(description := _describe(model), tensors)
    except (LookupError, ValueError, TypeError):
        return None
    shapes = [{name: v.shape for name, v in m.named_values()} for m in (model, copy)]
    return description if shapes[0] == shapes[1] else None


def _build(description: dict[str, Any], tensors: dict[str, Array], prefix: str = "") -> nn.Module:
    """Sizes come from the tensors, so a file cannot ask for more memory than it takes itself."""
    kind = description["type"]
    if kind == "Linear":
        (inputs, outputs), dtype = (
            tensors[f"{prefix}weight"].shape,
            tensors[f"{prefix}weight"].dtype,
        )
        return nn.Linear(inputs, outputs, bias=f"{prefix}bias" in tensors, seed=0, dtype=dtype)
    if kind == "SurveyNet":
        (questions, hidden), dtype = tensors[f"{prefix}syn0"].shape, tensors[f"{prefix}syn0"].dtype
        return nn.SurveyNet(questions, hidden, dtype=dtype)
    if kind == "Dropout":
        return nn.Dropout(description["p"], seed=0)
    if kind in _PLAIN:
        return _PLAIN[kind]()
    stack = object.__new__(_STACKS[kind])
    layers = enumerate(description["layers"])
    nn.Sequential.__init__(stack, *(_build(d, tensors, f"{prefix}layers.{i}.") for i, d in layers))
    return stack
