"""Calls a function before or after a module is imported, without importing it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[ModuleType], None]


class _Loader:
    """Stands in for a module's loader until the module's own code starts."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        if action := _finder.before.pop(self._spec.name, None):
            action(module)
        self._loader.exec_module(module)
        if action := _finder.after.pop(self._spec.name, None):
            action(module)


class _Finder:
    def __init__(self) -> None:
        self.before: dict[str, Action] = {}
        self.after: dict[str, Action] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.before and name not in self.after:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec and spec.loader:
                loader: Any = _Loader(spec)
                spec.loader = loader
                return spec
        return None


_finder = _Finder()


def _await(actions: dict[str, Action], name: str, action: Action) -> None:
    actions[name] = action
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def before(name: str, action: Action) -> None:
    """If it is too late for that, nothing is done."""
    if name not in sys.modules:
        _await(_finder.before, name, action)


def after(name: str, action: Action) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        _await(_finder.after, name, action)
