"""CPU kernels for the operators, or the forms of them, that only CUDA has.

A twin takes the operator and its arguments by name. Those that have their defaults may be absent.
One that draws random numbers also gets a `generator`.
"""

from . import attention, cells, dropout, forms, normalization  # noqa: F401 - they fill TWINS
from .table import TWINS, Values

__all__ = ["TWINS", "Values"]
