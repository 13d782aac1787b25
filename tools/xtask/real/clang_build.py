"""Has clang write the optimised IR that it hands to its back end."""

import re
import subprocess
from pathlib import Path

from clang_projects import Module


def build(module: Module, out: Path, device_libs: Path, packages: Path) -> None:
    if "hip" in module.flags:
        target = [f"--offload-arch={module.gpu}"]
    else:
        target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={module.gpu}"]
    common = ["-O3", "-S", "-emit-llvm", "-w", "-fno-ident", f"--rocm-device-lib-path={device_libs}"]
    text = module.source if isinstance(module.source, str) else None
    source = str(module.source) if text is None else "-"
    command = [
        "clang-22",
        *target,
        *common,
        f"-ffile-prefix-map={packages}/=",
        *module.flags,
        source,
        "-o",
        "-",
    ]
    ir = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    # The first two lines name the source, whose path depends on the destination.
    out.write_text(re.sub(r"\A; ModuleID.*\nsource_filename.*\n", "", ir))
