"""Wavelift as the back end of Triton 3.9."""

import functools
import hashlib
import os
import re
from typing import Any

from triton import knobs

import wavelift
from wavelift import _native


def install() -> None:
    """Makes `triton.compile`, and so the JIT, finish through Wavelift for AMD GPUs."""
    knobs.runtime.add_stages_inspection_hook = _hook


@functools.cache
def _identity() -> str:
    """Keeps Triton's cache from handing out the code of LLVM, or of another build of Wavelift."""
    library = os.stat(_native.__file__)
    return f"wavelift-{library.st_size}-{library.st_mtime_ns}"


def _hook(
    backend: Any = None, stages: dict[str, Any] | None = None, options: Any = None, *_: object
) -> tuple[str, str]:
    """Triton calls this without arguments for a cache key, and with them to let it change the stages."""
    if stages is not None and "amdgcn" in stages:
        settings: wavelift.Options = {"gpu": options.arch, "contract": options.enable_fp_fusion}
        # The last stage is given assembly, and Wavelift makes an object from the IR.
        kept: list[str] = []

        def assembly(source: str, metadata: dict[str, Any]) -> str:
            kept[:] = [source]
            metadata["name"] = re.findall(r"define amdgpu_kernel void @(\w+)", source)[0]
            return wavelift.compile(source, emit="asm", **settings).decode()

        stages["amdgcn"] = assembly
        stages["hsaco"] = lambda _assembly, _metadata: wavelift.compile(kept[0], **settings)
    return _identity(), hashlib.sha256(_identity().encode()).hexdigest()
