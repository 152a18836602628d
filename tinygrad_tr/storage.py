"""Model files: safetensors, with the architecture as JSON. docs/model-files.md has the format."""

import inspect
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
from .engine import Array, Stream, Value
from .engine.operations import all_finite
from .files import Where, write
from .locales import InputError, mistake
from .nn.module import is_parameter, state_of
from .optim import Optimizer

FORMAT, VERSION = "tinygrad_tr", 2
M = TypeVar("M", bound=nn.Module)

# The layers that a file can rebuild. Each takes sizes from its weight, and has these settings.
_LAYERS: dict[type[nn.Module], tuple[str, ...]] = {
    **dict.fromkeys([nn.Sigmoid, nn.Tanh, nn.ReLU, nn.GELU, nn.Flatten], ()),
    **dict.fromkeys([nn.Linear, nn.Embedding, nn.SurveyNet], ()),
    nn.LeakyReLU: ("slope",),
    nn.Dropout: ("p",),
    nn.LayerNorm: ("eps",),
    nn.BatchNorm: ("eps", "momentum"),
    nn.Conv2d: ("stride", "padding"),
    nn.MaxPool2d: ("kernel", "stride"),
}
_DEEPEST = 30  # stacks within stacks
_FACTS: dict[str, type] = {"frozen": list, "dropout": dict, "optimizer": dict, "table": dict}
_MALFORMED = (
    safetensors.SafetensorError,
    LookupError,
    TypeError,
    ValueError,
    RecursionError,
    AttributeError,
)
_SAMPLER = {"seed": "seed", "n": "rows", "position": "visited"}  # its attributes, in the file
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
    leaves = state_of(model).leaves
    facts = facts | {
        "architecture": _architecture(model, {name: leaf.array for name, leaf in leaves.items()}),
        "frozen": [name for name, leaf in leaves.items() if not leaf.requires_grad],
        "dropout": {name: [s.seed, s.position] for name, s in _streams(model).items()},
    }
    if optimizer is not None:
        leaves |= _memory(names := _names(model, optimizer), optimizer)
        facts["optimizer"] = {
            **{"type": type(optimizer).__name__, "steps": optimizer.steps},
            **{key: getattr(optimizer.sampler, ours) for ours, key in _SAMPLER.items()},
            "updates": {names[p]: count.position for p, count in optimizer.counts.items()},
        }
    tensors = {name: np.array(leaf.array, order="C") for name, leaf in leaves.items()}
    metadata = {key: json.dumps(fact) for key, fact in facts.items()}
    metadata |= {"format": FORMAT, "version": str(VERSION)}
    for name, leaf in leaves.items():
        if is_parameter(leaf) and not all_finite(leaf.array):
            raise mistake("model_unsound", name=name)
    content = safetensors.numpy.save(tensors, metadata)
    # The library orders its metadata anew each time. Sorted, equal models are equal files.
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8:end]), sort_keys=True, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    write(path, len(header).to_bytes(8, "little") + header + content[end:])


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
        facts = {key: json.loads(text) for key, text in metadata.items()} | {"version": version}
        if not all(isinstance(facts.get(key, kind()), kind) for key, kind in _FACTS.items()):
            raise TypeError("an entry of the metadata is of the wrong kind")
        yield tensors, facts
    except InputError:
        raise
    except _MALFORMED as error:
        raise mistake("model_damaged", path=path) from error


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
    leaves = state_of(model).leaves
    counters: list[tuple[object, str, object]] = []  # whose, which, and its number
    for name, stream in _streams(model).items():
        counters += zip([stream] * 2, ["seed", "position"], facts["dropout"].get(name, ()))
    if optimizer is None:
        tensors = {name: x for name, x in tensors.items() if not name.startswith("optimizer/")}
    elif (state := facts.get("optimizer", {})).get("type") != type(optimizer).__name__:
        raise mistake("model_optimizer", path=path, kind=type(optimizer).__name__)
    else:
        names, steps = _names(model, optimizer), state["steps"]
        leaves |= (memory := _memory(names, optimizer))
        for name, kept in memory.items():  # a parameter that was frozen may have none
            if name.split("/", 2)[2] in facts["frozen"]:
                tensors = {name: np.zeros(kept.shape)} | tensors
        counters += [(optimizer.sampler, ours, state[key]) for ours, key in _SAMPLER.items()]
        counters += [(optimizer, "steps", steps)]
        for p, count in optimizer.counts.items():
            counters.append((count, "position", state.get("updates", {}).get(names[p], steps)))
    for name in [*leaves, *tensors]:
        saved, wanted = (side[name].shape if name in side else "-" for side in (tensors, leaves))
        if saved != wanted:
            raise mistake("model_mismatch", path=path, name=name, saved=saved, wanted=wanted)
    ours, theirs = (_layers(d) for d in (_describe(model), facts["architecture"]))
    if None not in ours + theirs and ours != theirs:
        raise mistake("model_other_layers", path=path)
    with np.errstate(over="ignore"):
        numbers = {name: tensors[name].astype(leaf.dtype) for name, leaf in leaves.items()}
    for name, x in numbers.items():  # a buffer may hold infinities of its own, as a mask does
        if is_parameter(leaves[name]) or name.startswith("optimizer/") or all_finite(tensors[name]):
            refuse_unless_finite(path, {name: x})
    for owner, key, number in [(owner, key, whole(key, n, 0)) for owner, key, n in counters]:
        setattr(owner, key, number)
    for name, leaf in leaves.items():
        leaf.assign(numbers[name][()])
    for name in facts["frozen"] if into is None else ():
        leaves[name].requires_grad = False
    return model.eval()


def refuse_unless_finite(path: Where, tensors: dict[str, Array]) -> None:
    """Such weights would give answers that look like any others."""
    for name, x in tensors.items():
        if not all_finite(x):
            raise mistake("model_not_finite", path=path, name=name, dtype=x.dtype)


def _streams(model: nn.Module) -> dict[str, Stream]:
    """As the file names them: a stream called "draws" goes by its layer's name."""
    streams = state_of(model).streams.items()
    return {f".{name}".removesuffix(".draws")[1:]: stream for name, stream in streams}


def _names(model: nn.Module, optimizer: Optimizer) -> dict[Value, str]:
    names = {leaf: name for name, leaf in state_of(model).leaves.items()}
    if not all(p in names for p in optimizer.params):
        raise mistake("model_other_parameters")
    return names


def _memory(names: dict[Value, str], optimizer: Optimizer) -> dict[str, Value]:
    return {
        f"optimizer/{kind}/{names[p]}": value
        for kind, values in optimizer.memory().items()
        for p, value in zip(optimizer.params, values)
    }


def _describe(module: nn.Module) -> dict[str, Any]:
    kind = type(module)
    if kind in _STACKS.values():
        return {"type": kind.__name__, "layers": [_describe(m) for m in vars(module)["layers"]]}
    if kind not in _LAYERS:
        return {"type": None}
    return {"type": kind.__name__} | {name: getattr(module, name) for name in _LAYERS[kind]}


def _layers(description: dict[str, Any] | None) -> list[str | None]:
    """Each layer's type, with the settings that its weights depend on; None if it is a user's."""
    if description and "layers" in description:
        return [kind for layer in description["layers"] for kind in _layers(layer)]
    if not (description and description["type"]):
        return [None]
    fixed = {key: x for key, x in description.items() if key not in ("p", "momentum")}
    return [json.dumps(fixed, sort_keys=True)]


def _architecture(model: nn.Module, tensors: dict[str, Array]) -> dict[str, Any] | None:
    """The description, if it rebuilds the model: not with a user's classes or tied weights."""
    try:
        copy = _build(description := _describe(model), tensors)
    except (LookupError, ValueError, TypeError):
        return None
    states = map(state_of, (model, copy))
    shapes = [({name: v.shape for name, v in s.leaves.items()}, {*s.streams}) for s in states]
    return description if shapes[0] == shapes[1] else None


def _build(description: dict[str, Any], tensors: dict[str, Array], prefix: str = "") -> nn.Module:
    """Sizes come from the tensors, so a file cannot ask for more memory than it takes itself."""
    if prefix.count("layers.") > _DEEPEST:
        raise mistake("model_too_deep", most=_DEEPEST)
    if (kind := description["type"]) not in _STACKS:
        layer = {layer.__name__: layer for layer in _LAYERS}[kind]
        settings = {name: description[name] for name in _LAYERS[layer]}
        takes, sizes = inspect.signature(layer).parameters, tuple[object, ...]()
        if "dtype" in takes:
            weight = tensors[prefix + ("syn0" if layer is nn.SurveyNet else "weight")]
            settings["dtype"], sizes = np.promote_types(weight.dtype, "f"), weight.shape
            sizes = (sizes[1], sizes[0], sizes[2:]) if layer is nn.Conv2d else sizes
        fixed = {"seed": 0, "bias": f"{prefix}bias" in tensors}
        return layer(*sizes, **settings, **{key: x for key, x in fixed.items() if key in takes})
    stack = object.__new__(_STACKS[kind])
    layers = enumerate(description["layers"])
    nn.Sequential.__init__(stack, *(_build(d, tensors, f"{prefix}layers.{i}.") for i, d in layers))
    return stack
