"""`fit`: checks what it is given, and then trains."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import whole
from ..engine import switch
from ..nn import Module
from ..optim import Optimizer
from .history import History
from .loop import Loop
from .objective import Function, Objective


def fit(
    model: Module,
    loss: Function,
    optimizer: Optimizer,
    x: Any,
    y: Any,
    epochs: int | None = None,
    *,
    steps: int | None = None,
    validation: tuple[Any, Any] | None = None,
    patience: int | None = None,
    weight: Any = None,
    penalty: Function | None = None,
    keep: Iterable[int] = (),
    compile: bool | None = None,
    progress: bool | None = None,
) -> History:
    """Train `model` on the rows of `x` and `y` for so many `epochs`, or so many `steps`.

    `validation=(x, y)` is scored after each epoch. After `patience` epochs with no new best
    score, training stops; with `patience`, the model always ends with its best weights.
    `weight` has a number for each row, and `penalty(model)` adds to the cost. `keep` lists the
    steps whose weights the history should hold, with 0 for the start. `compile=None` compiles
    the library's own classes when that pays, and True compiles yours too.

    A second call goes on where the first ended. The model is left in eval mode.

    >>> net = nn.SurveyNet()
    >>> descent = optim.GD(net.parameters(), lr=1)
    >>> history = fit(net, losses.HalfSquaredError(), descent, *nn.survey_data(), steps=60_000)
    >>> print(f"{net([1, 0, 1]):.8f}")
    0.99701713
    """
    if (epochs is None) == (steps is None):
        raise TypeError("give fit either epochs= or steps=")
    if patience is not None and whole("patience", patience) and validation is None:
        raise TypeError("patience needs validation=(x, y), to tell when to stop")
    if not isinstance(optimizer, Optimizer):
        raise TypeError("the order is fit(model, loss, optimizer, x, y), with one from optim")
    objective = Objective(model, loss, penalty)
    objective.check_parameters(optimizer.params)
    if validation is not None:
        if not (isinstance(validation, tuple | list) and len(validation) == 2):
            raise TypeError("validation must be a pair (x, y) of rows kept out of training")
        names = [list(getattr(rows, "columns", ())) for rows in (x, validation[0])]
        if all(names) and names[0] != names[1]:
            raise ValueError(f"validation x has the columns {names[1]}, but x has {names[0]}")

    with np.errstate(all="ignore"), switch(grad=True):
        model.eval()
        dtype = np.result_type(*(p.dtype for p in optimizer.params))
        rows = objective.check(x, y, weight, dtype)
        held_out = None
        if validation is not None:
            held_out = objective.check(validation[0], validation[1], None, dtype, "validation ")
        loop = Loop(objective, optimizer, rows, held_out, patience)
        if epochs is not None:
            steps = max(0, whole("epochs", epochs, least=0) * loop.per_epoch - loop.phase())
        steps = whole("steps", steps, least=0)
        keep = {whole("a step in keep", step, least=0) for step in keep}
        if max(keep, default=0) > steps:
            raise ValueError(f"keep lists step {max(keep)}, but this call takes only {steps}")
        try:
            model.train()
            return loop.run(steps, keep, compile, progress)
        finally:
            model.eval()
