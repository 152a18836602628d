"""`fit`: checks what it is given, and then trains."""

from collections.abc import Iterable, Mapping
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import whole
from ..engine import Array, Value, ancestors, switch
from ..nn import Embedding, Module
from ..nn.module import members, state_of
from ..optim import Optimizer
from .history import Diverged, History
from .loop import Callback, Loop
from .objective import Function, Metrics, Objective
from .rows import Data, Layout

_ORDER = "the order is fit(model, loss, optimizer, x, y)"
_KERAS = {
    "batch_size": "give it to the optimizer, as in optim.Adam(params, lr, batch_size=32)",
    "lr": "give it to the optimizer",
    "validation_split": "split the rows yourself, and pass validation=(x, y)",
    "validation_data": "write validation=(x, y)",
    "sample_weight": "write weight=",
    "callbacks": "write callback=, with one function of the history",
    "verbose": "write progress=",
}


def fit(
    model: Module,
    loss: Function,
    optimizer: Optimizer,
    x: Data,
    y: Data | None = None,
    epochs: int | None = None,
    *,
    steps: int | None = None,
    validation: tuple[Data, Data | None] | Data | None = None,
    patience: int | None = None,
    weight: ArrayLike | None = None,
    penalty: Function | None = None,
    metrics: Metrics | None = None,
    callback: Callback | None = None,
    keep: Iterable[int] = (),
    compile: bool | None = None,
    progress: bool | None = None,
    **mistaken: NoReturn,
) -> History:
    """Train `model` on the rows of `x` and `y` for so many `epochs`, or so many `steps`.

    `validation=(x, y)` is scored after each epoch. After `patience` epochs with no new best
    score, training stops; with `patience`, the model always ends with its best weights.
    `weight` has a number for each row, and `penalty(model)` adds to the cost. `keep` lists the
    steps whose weights the history should hold, with 0 for the start. `compile=None` compiles
    when that is safe and pays, and `history.reason` says why not.

    With no `y`, the loss gets the output alone. `x`, `y` and the output may be tuples. After each
    epoch, `metrics` are scored, and `callback(history)` stops the run if it returns True.

    Each step calls `forward`, the loss, the rate and `step()` once, as a loop of your own would.
    A second call goes on where the first ended. The model is left in eval mode.

    >>> net = nn.SurveyNet()
    >>> descent = optim.GD(net.parameters(), lr=1)
    >>> history = fit(net, losses.HalfSquaredError(), descent, *nn.survey_data(), steps=60_000)
    >>> print(f"{net([1, 0, 1]):.8f}")
    0.99701713
    """
    for name in mistaken:
        raise TypeError(f"fit takes no {name}=: {_KERAS.get(name, 'see help(tg.fit)')}")
    if (epochs is None) == (steps is None):
        raise TypeError("give fit either epochs= or steps=")
    if patience is not None and whole("patience", patience) and validation is None:
        raise TypeError("patience needs validation=(x, y), to tell when to stop")
    if not isinstance(model, Module):
        raise TypeError(f"the model must be an nn.Module, not {type(model).__name__}: {_ORDER}")
    if not isinstance(optimizer, Optimizer):
        kind = f"{type(optimizer).__module__}.{type(optimizer).__name__}"
        got = repr(optimizer) if isinstance(optimizer, str | type) else kind
        raise TypeError(
            f"the optimizer must be one of tinygrad_tr's, such as optim.Adam(model.parameters(), "
            f"lr=0.01), not {got}: {_ORDER}"
        )
    if type(optimizer).batches is not Optimizer.batches:
        raise TypeError("fit would not call your batches(): write the loop out, with step()")
    _check_parameters(model, optimizer.params)
    if not (isinstance(metrics or {}, Mapping) and all(map(callable, (metrics or {}).values()))):
        raise TypeError('metrics is a dict of functions, as in {"accuracy": tg.metrics.accuracy}')
    if not (callback is None or callable(callback)):
        raise TypeError("the callback is one function of the history, called after each epoch")
    layout = Layout(model, x, y, np.result_type(*(p.dtype for p in optimizer.params)))
    rows = layout.rows(x, y, weight)
    held_out = None if validation is None else layout.held_out(validation, rows)
    others = validation[0] if isinstance(validation, tuple | list) else validation
    names = [list(getattr(frame, "columns", ())) for frame in (x, others)]
    if all(names) and names[0] != names[1]:
        raise ValueError(f"validation x has the columns {names[1]}, but x has {names[0]}")
    objective = Objective(model, loss, penalty, layout, rows, held_out)
    loop, sampler = Loop(objective, optimizer, patience, metrics or {}, callback), optimizer.sampler
    if epochs is not None:
        steps = max(0, (whole("epochs", epochs, least=0) - 1) * sampler.per_epoch + sampler.left())
    steps = whole("steps", steps, least=0)
    keep = {whole("a step in keep", step, least=0) for step in keep}
    if max(keep, default=0) > steps:
        raise ValueError(f"keep lists step {max(keep)}, but this call takes only {steps}")

    gradients = [p.grad if p.has_grad else None for p in optimizer.params]
    try:
        with np.errstate(all="ignore"), switch(grad=True, in_place=False):
            model.train()
            return loop.run(steps, keep, compile, progress)
    except Diverged as error:
        error.unscaled = (
            _unscaled(rows.x[0], names[0]) if len(rows.x) == 1 and not _looks_up(model) else None
        )
        raise
    finally:
        model.eval()
        for p, gradient in zip(optimizer.params, gradients):
            p.grad = gradient


def _looks_up(model: Module) -> bool:
    """Whether large inputs may be no quantities, but positions."""
    return any(isinstance(layer, Embedding) for _, layer in model.named_modules())


def _unscaled(x: Array, names: list[object]) -> tuple[str, float] | None:
    """The column whose size is the likely cause of a divergence, with that size."""
    sizes = abs(x).reshape(-1, x.shape[-1] if x.ndim > 1 else 1).max(0)
    i = int(sizes.argmax())
    return (f'"{names[i]}"' if names else str(i), float(sizes[i])) if sizes[i] > 15 else None


def _check_parameters(model: Module, params: list[Value]) -> None:
    """Refuse a setup in which training would silently leave weights where they are."""
    known = set(state_of(model).leaves.values())
    if known.isdisjoint(params):
        raise ValueError("the optimizer holds none of this model's parameters: make a new one")
    if not any(p.requires_grad for p in params):
        raise ValueError(
            "all that the optimizer holds is frozen: set a layer's requires_grad = True"
        )
    for name, value in members(model):
        if isinstance(value, Value) and value.op and {*known, *params}.isdisjoint(ancestors(value)):
            raise ValueError(
                f"the model's {name} is no leaf, so it would never be trained: "
                "do the arithmetic first, as in Value(0.1 * numbers)"
            )
