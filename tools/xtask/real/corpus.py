"""Make the corpus for a GPU that the shared one has no folders for, with the shared generators.

The arguments of each launch are those of a similar GPU. The front ends say what else differs.
"""

import argparse
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest import mock

Launches = dict[str, dict[str, Any]]

# The shared launches run no more workgroups than this in any dimension.
MOST_GROUPS = 2


def generate(script: Path, gpu: str, out: Path) -> dict[str, Any]:
    with mock.patch.object(sys, "argv", [str(script), gpu, str(out)]):
        return runpy.run_path(str(script))


def clang(shared: Path, root: Path, gpu: str, device_libs: Path) -> None:
    for language in ["opencl", "hip"]:
        (root / language).mkdir()
        (root / language / "src").symlink_to(shared / language / "src")
    path = f"/usr/lib/llvm-22/bin:{os.environ['PATH']}"
    environment = os.environ | {"DEVICE_LIBS": str(device_libs), "PATH": path}
    subprocess.run(["bash", shared / "make/clang_ir.sh", gpu], cwd=root, env=environment, check=True)


def tinygrad(shared: Path, root: Path, gpu: str) -> Launches:
    os.environ.update(DEV=f"NULL:AMDLLVM:{gpu}", CACHELEVEL="0", PARALLEL="0")
    # tinygrad takes RDNA 2 for RDNA 3, whose matrix instructions it lacks.
    os.environ["TC"] = "0" if gpu.startswith("gfx10") else "1"
    from tinygrad.runtime.ops_null import NullProgram

    # The generator's compiler gives the source as the binary.
    by_source: Launches = {}

    def load(program: Any, _device: Any, binary: Any) -> None:
        program.source = binary.lib.decode()

    def launch(program: Any, *_: Any, global_size: Any, local_size: Any, **__: Any) -> None:
        grid = [min(groups, MOST_GROUPS) for groups in global_size]
        by_source[program.source + "\n"] = {"grid": grid, "block": list(local_size)}

    raw, optimised = root / "tinygrad-raw" / gpu, root / "tinygrad" / gpu
    with mock.patch.multiple(NullProgram, __init__=load, __call__=launch):
        generate(shared / "make/tinygrad_ir.py", gpu, raw)
    # The shared corpus leaves out softmax's first kernel, a maximum like that of argmax.
    for number in [1, 2]:
        (raw / f"softmax_{number}.ll").replace(raw / f"softmax_{number - 1}.ll")
    optimised.mkdir(parents=True)
    flags = ["-O2", "-S", "-disable-verify", "-mtriple=amdgcn-amd-amdhsa", "-mattr=+cumode"]
    for file in raw.iterdir():
        subprocess.run(["opt-22", *flags, f"-mcpu={gpu}", file, "-o", optimised / file.name], check=True)
    return {file.stem: by_source[file.read_text()] for file in raw.iterdir()}


def without_marks(text: str) -> str:
    """LLVM 22 has no asynchronous loads. It waits for the plain ones by itself."""
    text = re.sub(r"^.*@llvm\.amdgcn\.(wait\.)?asyncmark.*\n", "", text, flags=re.MULTILINE)
    return text.replace(".load.async.lds", ".load.lds")


def triton(shared: Path, root: Path, gpu: str) -> Launches:
    import triton

    launches: Launches = {}
    compile_kernel = triton.compile

    def record(*arguments: Any, **options: Any) -> Any:
        kernel = compile_kernel(*arguments, **options)
        lanes = kernel.metadata.num_warps * kernel.metadata.warp_size
        launches[kernel.name] = {"block": [lanes], "lds": kernel.metadata.shared}
        return kernel

    original, respelled = root / "triton" / gpu, root / "triton-llvm22" / gpu
    with mock.patch.object(triton, "compile", record):
        generate(shared / "make/triton_ir.py", gpu, original)
    respelled.mkdir(parents=True)
    for file in original.iterdir():
        respell = [sys.executable, str(shared / "make/respell.py")]
        text = subprocess.check_output(respell, input=file.read_text(), text=True)
        (respelled / file.name).write_text(without_marks(text))
    return launches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the shared corpus")
    parser.add_argument("out", type=Path, help="gets a folder for each corpus")
    parser.add_argument("--gpu", required=True)
    parser.add_argument("--like", required=True, help="the GPU whose launches are the pattern")
    parser.add_argument("--device-libs", type=Path, required=True)
    given = parser.parse_args()
    shared, gpu, root = given.shared.resolve(), given.gpu, given.out.with_suffix(".partial")
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)

    clang(shared, root, gpu, given.device_libs.resolve())
    differences = {"tinygrad": tinygrad(shared, root, gpu)}
    # Triton has no RDNA 2.
    if not gpu.startswith("gfx10"):
        differences["triton"] = triton(shared, root, gpu)
    for folder in root.glob(f"*/{gpu}"):
        corpus = folder.parent.name
        launches = json.loads((shared / corpus / given.like / "launches.json").read_text())
        for name, difference in differences.get(corpus.split("-")[0], {}).items():
            launches[name] |= difference
        # The pattern has no launch for a kernel that is written for another size of wave.
        for file in folder.glob("*.ll"):
            if file.stem not in launches:
                file.unlink()
        (folder / "launches.json").write_text(json.dumps(launches))
    root.rename(given.out)


if __name__ == "__main__":
    main()
