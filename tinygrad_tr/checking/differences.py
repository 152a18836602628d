"""One slope by finite differences, with an estimate of its own error, and a verdict on it."""

import math
from collections.abc import Callable
from typing import NamedTuple

_USUAL_STEPS = 2e-5, 4e-4  # steps are relative to each input's size, or to 1 if it is smaller
FIRST_STEPS = [t * _USUAL_STEPS[0] for t in (1, -1, 2, -2)]  # all that most slopes need
_LARGEST_STEP = 1e-2
_KINK_STEP = 2**-24
_RATIO = 5.3  # not whole, so that rounding does not repeat itself from one step to the next
_RESOLUTION = 1e-3  # a pass needs the slope to be known at least this well


class Noise(NamedTuple):
    """The rounding error of the function: at the point itself, and for each unit that it moves."""

    absolute: float
    relative: float


class Estimate(NamedTuple):
    slope: float
    error: float
    gap: float  # the slope on the right less the slope on the left
    swing: float  # how far the function moved

    def is_kink(self) -> bool:
        return abs(self.gap) > max(0.99 * self.error, 1e-5 * abs(self.slope))

    def fits(self, other: "Estimate") -> bool:
        return abs(self.slope - other.slope) <= self.error + other.error


def estimate(rise: Callable[[float], float], h: float, noise: Noise) -> Estimate:
    """From central differences over h and 2h. `rise(t)` is f(x + t) - f(x)."""
    up, down, far_up, far_down = rises = [rise(t * h) for t in (1, -1, 2, -2)]
    near, far = (up - down) / (2 * h), (far_up - far_down) / (4 * h)
    # Curvature parts the one-sided slopes in proportion to h; what remains at h = 0 is a kink.
    gap = 2 * (up + down) / h - (far_up + far_down) / (2 * h)
    swing = max(map(abs, rises))
    error = abs(near - far) + abs(gap) + 4 * (noise.absolute + 2 * noise.relative * swing) / h
    return Estimate((4 * near - far) / 3, error, gap, swing)


def _best(rise: Callable[[float], float], smallest: float, noise: Noise) -> Estimate | None:
    """Climb from tiny steps, ruled by rounding, until the function's own shape takes over.

    Large steps can agree by accident, as over many periods of a sine, so they never overrule.
    """
    best = flat = previous = None
    h = smallest
    while h <= _LARGEST_STEP:
        this = estimate(rise, h, noise)
        if best is not None and not (this.fits(best) and this.error <= 30 * best.error):
            break
        if this.swing == 0:
            flat = this  # truly flat, unless the function rounds its input more coarsely
        elif previous and previous.swing and this.fits(previous) and math.isfinite(this.error):
            best = this if best is None or this.error < best.error else best
        previous, h = this, h * _RATIO
    return best or flat


def judge(
    analytic: float, rise: Callable[[float], float], smallest: float, noise: Noise, floor: float
) -> tuple[str, Estimate]:
    """One of "pass", "fail", "kink", "not_finite" and "imprecise", with the numeric slope.

    An error below `floor` counts as zero.
    """
    for h in _USUAL_STEPS:
        quick = estimate(rise, h, noise)
        if abs(analytic - quick.slope) <= quick.error <= 1e-5 * abs(quick.slope):
            return "pass", quick
        if analytic == 0 == quick.swing:
            return "pass", quick
    if analytic == 0 and (close := estimate(rise, 1e-8, noise)).swing == 0:
        return "pass", close  # flat here, with a kink nearby
    best = _best(rise, smallest, noise)
    if not math.isfinite(analytic) or (best is None and not math.isfinite(quick.error)):
        return "not_finite", best or quick
    if best is None:
        return "imprecise", quick
    miss = abs(analytic - best.slope)
    if miss > 4 * best.error:
        return "fail", best
    if best.is_kink():
        # The gap counts as error, so `best` may be a step whose own rounding blurs the two sides.
        clear = estimate(rise, _KINK_STEP, noise)
        return "kink", clear if math.isclose(clear.gap, best.gap, rel_tol=0.1) else best
    if miss <= best.error <= max(_RESOLUTION * abs(best.slope), floor):
        return "pass", best
    return "imprecise", best
