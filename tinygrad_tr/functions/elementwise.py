"""Functions of each element."""

import math

import numpy as np

from ..engine import Tensor
from ..engine import operations as ops
from ..engine.calls import boxed
from ..engine.operations import NUMPY
from .shapes import implements


@implements(np.where)
def where(condition: Tensor, *branches: object) -> object:
    """One branch or the other; or, with none, the positions at which the condition holds."""
    return ops.where(condition, *branches) if branches else np.nonzero(condition)


@implements()
def softplus(x: Tensor) -> Tensor:
    """log(1 + exp(x)), without overflow."""
    return ops.logaddexp(x, 0)


@implements(np.clip)
@boxed
def clip(
    x: Tensor, a_min: object = None, a_max: object = None, *, min: object = None, max: object = None
) -> Tensor:
    """Limit to a range. Exactly on a limit, the slope is 1/2."""
    for limit, bound in zip([ops.maximum] * 2 + [ops.minimum] * 2, (a_min, min, a_max, max)):
        x = x if bound is None else limit(x, bound)
    return x


NUMPY[np.positive] = ops.identity
NUMPY[np.square] = lambda x: x**2
NUMPY[np.isnan] = lambda x: x != x
NUMPY[np.isinf] = lambda x: abs(x) == math.inf
NUMPY[np.isfinite] = lambda x: abs(x) < math.inf
