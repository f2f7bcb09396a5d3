"""Run by runtime/entry/python.c: imports the package around it, which is not on `sys.path`."""

import importlib.util
import os
import sys

_init = os.path.join(os.path.dirname(__file__), "__init__.py")
_spec = importlib.util.spec_from_file_location("_hostwarp", _init)
if _spec and _spec.loader and "_hostwarp" not in sys.modules:
    sys.modules["_hostwarp"] = _package = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(_package)
    _package.start()
