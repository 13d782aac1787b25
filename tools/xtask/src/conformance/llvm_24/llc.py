"""Compiles IR with the LLVM 24 in Triton's wheel: llc.py GPU FEATURES <IR >OBJECT"""

import ctypes
import importlib.util
import sys
from pathlib import Path


class Options(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32),
        *((name, ctypes.c_char_p) for name in ("triple", "cpu", "features", "abi", "flags", "disabled")),
        *((name, ctypes.c_uint8) for name in ("fuse", "no_optimization", "gep", "dump", "time")),
    ]


def call(function, text, *arguments):
    out, size, error = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_void_p()
    if function(text, ctypes.c_size_t(len(text)), *arguments, *map(ctypes.byref, (out, size, error))):
        sys.exit(ctypes.string_at(error).decode())
    return ctypes.string_at(out, size.value)


def main(gpu, features):
    triton = Path(importlib.util.find_spec("triton").origin).parent
    library = ctypes.CDLL(str(triton / "backends/amd/lib/libtriton_amd_codegen.so"))
    triple = f"amdgpu{gpu[3:-2]}.{gpu[-2:]}-amd-amdhsa".encode()
    target = (triple, gpu.encode(), features.encode())
    ir = sys.stdin.buffer.read().replace(b'amdgcn-amd-amdhsa"', triple + b'"')
    assembly = call(library.triton_amdgpu_compile, ir, ctypes.byref(Options(1, *target, b"", b"", b"")))
    sys.stdout.buffer.write(call(library.triton_amdgpu_assemble, assembly, *target))


main(*sys.argv[1:])
