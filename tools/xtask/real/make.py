"""Makes LLVM IR from pinned packages, as DEST/PROJECT/GPU/NAME.ll, and prints the path of each module.

A module that exists is not made again. The output is other people's code: never commit it.
"""

import argparse
import contextlib
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import clang_build
import clang_projects
import triton_build
import triton_projects
from packages import Packages
from triton_sources import Sources


@dataclass(frozen=True)
class Maker:
    destination: Path
    patterns: list[str]
    device_libs: Path

    @property
    def packages(self) -> Packages:
        return Packages(self.destination / ".packages")

    def wants(self, name: str) -> bool:
        """Takes PROJECT or PROJECT/GPU/NAME."""
        parts = name.split("/")
        return any(all(map(fnmatchcase, parts, pattern.split("/"))) for pattern in self.patterns)

    def make(self, name: str, build: Callable[[Path], None]) -> Path:
        out = self.destination / f"{name}.ll"
        if not out.exists():
            out.parent.mkdir(parents=True, exist_ok=True)
            unfinished = out.with_suffix(".partial")
            build(unfinished)
            unfinished.replace(out)
        return out

    def with_clang(self, project: str) -> Iterator[Path]:
        build = partial(clang_build.build, device_libs=self.device_libs, packages=self.packages.root)
        modules = {
            f"{project}/{it.gpu}/{it.name}": it for it in clang_projects.PROJECTS[project](self.packages)
        }
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            yield from pool.map(
                lambda it: self.make(it, partial(build, modules[it])), filter(self.wants, modules)
            )

    def with_triton(self, name: str) -> Iterator[Path]:
        project = triton_projects.PROJECTS[name]
        package, version = project.requirement.split("==")
        # Relative paths keep the destination out of the debug information.
        with contextlib.chdir(self.packages.pypi(package, version, ".py")):
            sources = Sources(Path())
            for kernel in project.kernels:
                for gpu in kernel.gpus:
                    if self.wants(module := f"{name}/{gpu}/{kernel.name}"):
                        yield self.make(module, partial(triton_build.build, sources, project, kernel, gpu))

    def all(self) -> Iterator[Path]:
        for project in filter(self.wants, clang_projects.PROJECTS):
            yield from self.with_clang(project)
        for project in filter(self.wants, triton_projects.PROJECTS):
            yield from self.with_triton(project)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("destination", type=Path, metavar="DEST")
    parser.add_argument("patterns", nargs="+", metavar="PROJECT/GPU/NAME", help="with * for any text")
    parser.add_argument("--device-libs", type=Path, required=True, help="the folder that holds ocml.bc")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # The kernels use forms that Triton has deprecated.
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TRITON_DEFAULT_FP_FUSION="1", TRITON_CACHE_DIR=cache)
        for module in Maker(args.destination.resolve(), args.patterns, args.device_libs.resolve()).all():
            print(module, flush=True)


if __name__ == "__main__":
    main()
