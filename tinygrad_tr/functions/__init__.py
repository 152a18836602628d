"""The rest of NumPy, composed from the table of operations. None needs a derivative rule."""

from . import elementwise, exact, products, reductions, shapes

__all__ = ["elementwise", "exact", "products", "reductions", "shapes"]
