"""A fast compiler from LLVM IR to AMD GPU code objects, and an emulator to run them on."""

from ._compile import Options, compile, inspect, registers
from ._native import CompileError, KernelFault
from ._reports import Inspection, Registers
from ._run import KernelWarning, Lds, Outcome, run

__all__ = [
    "CompileError",
    "Inspection",
    "KernelFault",
    "KernelWarning",
    "Lds",
    "Options",
    "Outcome",
    "Registers",
    "compile",
    "inspect",
    "registers",
    "run",
]
