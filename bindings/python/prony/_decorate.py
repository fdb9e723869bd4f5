"""Runs each call of a function, or of a coroutine function, inside a context manager."""

from __future__ import annotations

import functools

TYPE_CHECKING = False  # importing typing would take as long as importing the whole package
if TYPE_CHECKING:
    from typing import Any, Callable, ContextManager, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])


def decorate(function: Function, context: Callable[[], ContextManager[object]]) -> Function:
    import inspect
    from typing import cast

    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator runs after its call has returned; measure the loop over it")

    def call(*args: object, **kwargs: object) -> object:
        with context():
            return function(*args, **kwargs)

    async def await_call(*args: object, **kwargs: object) -> object:
        with context():
            return await function(*args, **kwargs)

    wrapper = await_call if inspect.iscoroutinefunction(function) else call
    return cast("Function", functools.update_wrapper(wrapper, function))
