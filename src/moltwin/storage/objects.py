"""Turning fitted objects into JSON and arrays, and back, without running stored code."""

import dataclasses
import types
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}
_LONGEST_EMPTY = 10**7  # an array of no values costs a file nothing, whatever its other length
_LARGEST = 1e150  # whose square is finite
_hints = cache(get_type_hints)


def storable(name: str) -> Callable[[type[T]], type[T]]:
    """Register a dataclass for model files. `name` and the field names are part of the format.

    If the class has a `check()` method, it is called after loading, and raises `ValueError` where
    fields contradict each other. Kernels do not check bounds, so this is what keeps them safe.
    """

    def register(cls: type[T]) -> type[T]:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"inconsistent {what}")


def encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """A JSON value that refers to the arrays appended to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"mapping": {key: encode(item, arrays) for key, item in value.items()}}
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) not in _NAMES:
        raise TypeError(f"{type(value).__name__} cannot be saved: mark its class with @storable.")
    fields = {f.name: encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
    return {"type": _NAMES[type(value)], "fields": fields}


def decode(value: Any, read_array: Callable[[int], NDArray[Any]]) -> Any:
    if isinstance(value, list):
        return [decode(item, read_array) for item in value]
    if not isinstance(value, dict):
        require(not isinstance(value, int | float) or abs(value) < _LARGEST, "number")
        if isinstance(value, str):
            value.encode()  # JSON can spell half a character, which could not be printed
        return value
    if "array" in value:
        array = read_array(value["array"])
        require(array.size or max(array.shape) <= _LONGEST_EMPTY, "shape")
        return array
    if "mapping" in value:
        return {key: decode(item, read_array) for key, item in value["mapping"].items()}
    if value["type"] not in _CLASSES:
        raise ValueError(f"it holds a {value['type']!r}, which this installation does not know")
    cls = _CLASSES[value["type"]]
    fields = {name: decode(item, read_array) for name, item in value["fields"].items()}
    hints = _hints(cls)
    for name, field in fields.items():
        require(conforms(field, hints[name]), f"type of {name}")
    restored = cls(**fields)
    if hasattr(restored, "check"):
        restored.check()
    return restored


def conforms(value: Any, hint: Any) -> bool:
    """Whether a decoded value is of this type. A `TypedDict` allows no other keys."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is np.ndarray:
        wanted = get_args(arguments[1])[0]
        typed = isinstance(value, np.ndarray) and value.dtype == wanted
        return typed and bool(np.isfinite(value).all())
    if origin is list:
        return isinstance(value, list) and all(conforms(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(conforms(v, arguments[1]) for v in value.values())
    if origin is tuple:  # stored as a list
        sized = isinstance(value, list) and len(value) == len(arguments)
        return sized and all(map(conforms, value, arguments))
    if is_typeddict(hint):
        hints = _hints(hint)
        keyed = isinstance(value, dict) and hint.__required_keys__ <= value.keys() <= hints.keys()
        return keyed and all(conforms(item, hints[key]) for key, item in value.items())
    if origin is types.UnionType:
        return any(conforms(value, option) for option in arguments)
    if getattr(hint, "_is_protocol", False):
        members = {name for name in dir(hint) if not name.startswith("_")}
        return type(value) in _NAMES and members.issubset(dir(value))
    if hint is int:
        return isinstance(value, int) and abs(value) < 2**63
    return hint is Any or origin is not None or isinstance(value, hint)
