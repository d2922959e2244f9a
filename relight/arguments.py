"""Checking a caller's arguments against a public function's annotations, before anything is changed."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Sequence
from types import UnionType
from typing import Any, Literal, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from relight.state.errors import BadInput

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A wrong type raises BadInput. None for an optional argument means its default."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*positional: Arguments.args, **named: Arguments.kwargs) -> Result:
        given, hints = signature.bind(*positional, **named), get_type_hints(function)
        for name, value in given.arguments.items():
            parameter = signature.parameters[name]
            if value is None and parameter.default is not parameter.empty:
                given.arguments[name] = value = parameter.default
            for each in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                if not _fits(each, hints.get(name, Any)):
                    wanted = inspect.formatannotation(hints[name])
                    raise BadInput(f"`{name}` cannot be {each!r:.60}", fix=f"pass {wanted}")
        return function(*given.args, **given.kwargs)

    return call


def _fits(value: object, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return any(_fits(value, part) for part in parts)
    if origin in (Sequence, Iterable):
        items = value if isinstance(value, Collection) else ()  # A look would use a generator up.
        return isinstance(value, Iterable) and all(_fits(item, parts[0]) for item in items)
    if origin is Literal:
        return value in parts
    return hint in (Any, bool) or isinstance(value, (int, float) if hint is float else origin or hint)
