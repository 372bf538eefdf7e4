"""Names for the array types that every layer passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy CSR matrix. SciPy ships no types, so a union would say no more.
Matrix: TypeAlias = Any
