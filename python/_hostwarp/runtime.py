"""libhostwarp.so's functions; see include/python_support.h and include/library_support.h."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any

READS, WRITES, IN_PART, MAY_BE_UNSET, BY_FRAMEWORK = 1, 2, 4, 16, 32
ERROR_MEMORY_ALLOCATION = 2
ERROR_LAUNCH_FAILURE = 719
ERROR_CAPTURE_UNSUPPORTED = 900

IS_CHECKED = "HOSTWARP_CHECK_LOG" in os.environ

Run = ctypes.CFUNCTYPE(c_int, c_void_p)
Locator = ctypes.CFUNCTYPE(None, c_void_p, c_size_t)


class Operand(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("address", c_void_p),
        ("width", c_size_t),
        ("count", c_size_t),
        ("pitch", c_size_t),
        ("element_size", c_size_t),
        ("alignment", c_size_t),
        ("access", c_uint),
    )


class LibraryCall(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("run", Run),
        ("destroy", c_void_p),
        ("waits", c_bool),
        ("references", c_uint),
    )


_process = ctypes.CDLL(None)  # whose functions run without the GIL


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, _process))


has_own_ptx = _function("hostwarp_private_has_own_ptx", c_bool, c_char_p)
enter = _function("hostwarp_private_enter", c_int, c_void_p)
record = _function("hostwarp_private_record", c_int, c_void_p, c_char_p, POINTER(Operand), c_size_t)
leave = _function("hostwarp_private_leave", None)
submit = _function("hostwarp_private_submit", c_int, c_void_p, c_void_p)
access = _function("hostwarp_private_access", c_int, c_char_p, POINTER(Operand))
set_locator = _function("hostwarp_private_set_locator", None, c_void_p)

calloc = _function("calloc", c_void_p, c_size_t, c_size_t)
free = ctypes.cast(_process.free, c_void_p)
usleep = ctypes.cast(_process.usleep, c_void_p)


def keep(value: object) -> None:
    """Lets C go on using the object's memory, even once the interpreter has ended."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def say(text: str) -> None:
    """As the runtime does, this goes past whatever the program has made of `sys.stderr`."""
    os.write(2, f"hostwarp: {text}\n".encode(errors="replace"))
