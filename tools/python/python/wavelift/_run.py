"""Running a kernel on the emulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._compile import Options, compile


@dataclass(frozen=True)
class Lds:
    """An argument that points at so many bytes of LDS."""

    size: int


@dataclass(frozen=True)
class Outcome:
    instructions: int
    """Those issued, summed over waves."""
    cycles: int
    """An estimate, summed over waves."""
    stdout: str
    stderr: str


Argument = NDArray[Any] | np.generic | bytes | Lds


def _encode(index: int, argument: Argument) -> tuple[str, bytes]:
    if isinstance(argument, Lds):
        return "lds", argument.size.to_bytes(4, "little")
    if isinstance(argument, bytes):
        return "value", argument
    if not isinstance(argument, np.ndarray | np.generic):
        raise TypeError(f"argument {index} has no size; give an array, or a scalar such as numpy.int32(7)")
    if argument.dtype.hasobject or not argument.dtype.isnative:
        raise TypeError(f"argument {index} must hold numbers in native byte order, not {argument.dtype}")
    return "buffer" if isinstance(argument, np.ndarray) else "value", argument.tobytes()


def _dimensions(sizes: int | Sequence[int]) -> list[int]:
    listed = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    return listed + [1] * (3 - len(listed))


def run(
    code: str | bytes,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    args: Sequence[Argument] = (),
    *,
    kernel: str | None = None,
    lds: int = 0,
    step_limit: int | None = None,
    **options: Unpack[Options],
) -> Outcome:
    """Runs a kernel of a code object, or of LLVM IR, which is compiled with the options.

    `grid` counts workgroups, and `lds` is launch-sized LDS that no argument points at. An array is a
    buffer of its elements in C order, and is updated in place once the kernel has ended. A numpy scalar,
    or bytes, is passed by value. Raises KernelFault, or ValueError if the launch does not fit the kernel.
    """
    if isinstance(code, str) or not code.startswith(b"\x7fELF"):
        code = compile(code, **options)
    encoded = [_encode(index, argument) for index, argument in enumerate(args)]
    shape = {"grid": _dimensions(grid), "block": _dimensions(block)}
    dispatch = {"kernel": kernel, "lds": lds, "step_limit": step_limit, "args": encoded, **shape}
    buffers, counts, printed = _native.run(code, dispatch)

    arrays = {index: array for index, array in enumerate(args) if isinstance(array, np.ndarray)}
    changed = {index: array for index, array in arrays.items() if buffers[index] != encoded[index][1]}
    for index, array in changed.items():
        if not array.flags.writeable:
            raise ValueError(f"the kernel wrote to argument {index}, which is read-only")
        # Each argument is a buffer of its own, so the kernel did not see one's stores in the other.
        if any(other != index and np.shares_memory(array, arrays[other]) for other in arrays):
            raise ValueError(f"the kernel wrote to argument {index}, which overlaps another")
    for index, array in changed.items():
        array[...] = np.frombuffer(buffers[index], array.dtype).reshape(array.shape)
    return Outcome(*counts, *printed)
