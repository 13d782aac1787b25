"""Running a kernel on the emulator."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._compile import Options, compile


class KernelWarning(RuntimeWarning):
    """A kernel broke a rule of the hardware that a released LLVM breaks too."""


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


def _shape(**given: int | Sequence[int]) -> dict[str, object]:
    """Each of the values in three dimensions, and the most dimensions that any was given in."""
    lists = {name: list(value) if isinstance(value, Sequence) else [value] for name, value in given.items()}
    filled = {name: axes + [int(name != "global_offset")] * (3 - len(axes)) for name, axes in lists.items()}
    return {**filled, "dimensions": max(map(len, lists.values()))}


def run(
    code: str | bytes,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    args: Sequence[Argument] = (),
    *,
    kernel: str | None = None,
    lds: int = 0,
    global_offset: int | Sequence[int] = 0,
    step_limit: int | None = None,
    strict: bool = False,
    allow_unwritten: bool = False,
    rough_f64: bool = False,
    **options: Unpack[Options],
) -> Outcome:
    """Runs a kernel of a code object, or of LLVM IR or assembly, which is compiled with the options.

    `grid` counts workgroups, and `lds` is launch-sized LDS that no argument points at. An array is a
    buffer of its elements in C order, and is updated in place once the kernel has ended. A numpy scalar,
    or bytes, is passed by value. Raises KernelFault, or ValueError if the launch does not fit the kernel.

    A code object that breaks a rule which a released LLVM also breaks gives a KernelWarning, and with
    `strict` a KernelFault. IR and assembly are always run strictly. The other keywords are the flags of
    `wavelift run`.
    """
    if isinstance(code, str) or not code.startswith(b"\x7fELF"):
        code, strict = compile(code, **options), True
    encoded = [_encode(index, argument) for index, argument in enumerate(args)]
    shape = _shape(grid=grid, block=block, global_offset=global_offset)
    checks = {"strict": strict, "check_unwritten": not allow_unwritten, "rough_f64": rough_f64}
    dispatch = {"kernel": kernel, "lds": lds, "step_limit": step_limit, "args": encoded, **shape, **checks}
    buffers, counts, printed, broken = _native.run(code, dispatch)
    for message in broken:
        warnings.warn(message, KernelWarning, stacklevel=2)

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
