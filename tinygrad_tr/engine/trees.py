"""Arguments that are dicts, lists or tuples of arrays, as `grad` and its kin take them."""

from collections.abc import Callable, Iterable
from numbers import Real


def is_numbers(x: object) -> bool:
    """Whether this is a plain number, or lists of them."""
    return all(map(is_numbers, x)) if type(x) in (list, tuple) else isinstance(x, Real)  # type: ignore[call-overload]


def map_tree(tree: object, f: Callable[[object], object]) -> object:
    """The same containers, with `f` of each array. A list of plain numbers is one array."""
    if isinstance(tree, dict):
        return {key: map_tree(item, f) for key, item in tree.items()}
    if not isinstance(tree, list | tuple) or (len(tree) and is_numbers(tree)):
        return f(tree)
    items = [map_tree(item, f) for item in tree]
    return getattr(tree, "_make", type(tree))(items)  # a named tuple has its own way


def flatten(tree: object) -> list[object]:
    """The arrays in a tree, in order."""
    found: list[object] = []
    map_tree(tree, found.append)
    return found


def unflatten(like: object, arrays: Iterable[object]) -> object:
    """A tree like another, which holds these arrays."""
    remaining = iter(arrays)
    return map_tree(like, lambda _: next(remaining))


def pairs(a: object, b: object) -> list[tuple[object, object]]:
    """Each array of one tree, with what the other has in its place."""
    if isinstance(a, dict):
        if not isinstance(b, dict) or a.keys() != b.keys():
            raise ValueError(f"v must have the keys that x has: {list(a)}")
        return [pair for key in a for pair in pairs(a[key], b[key])]
    if isinstance(a, list | tuple) and not (len(a) and is_numbers(a)):
        if not isinstance(b, list | tuple) or len(a) != len(b):
            raise ValueError(f"v must have a list or a tuple of {len(a)} where x has one")
        return [pair for both in zip(a, b) for pair in pairs(*both)]
    return [(a, b)]
