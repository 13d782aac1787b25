"""Fetches pinned packages from Debian 12 and PyPI, and unpacks them without installing them."""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Packages:
    """Fetches each package once, and returns the folder that it is unpacked in."""

    root: Path

    def _once(self, key: str, fetch: Callable[[Path], None]) -> Path:
        folder = self.root / key
        stamp = self.root / f"{key}.done"
        if not stamp.exists():
            shutil.rmtree(folder, ignore_errors=True)
            self.root.mkdir(parents=True, exist_ok=True)
            fetch(folder)
            stamp.touch()
        return folder

    def debian(self, name: str, version: str) -> Path:
        def fetch(folder: Path) -> None:
            folder.mkdir()
            subprocess.run(["apt-get", "-qq", "download", f"{name}={version}"], cwd=folder, check=True)
            (archive,) = folder.glob("*.deb")
            subprocess.run(["dpkg-deb", "-x", archive, folder], check=True)
            archive.unlink()

        return self._once(f"{name}-{version}", fetch)

    def pypi(self, name: str, version: str, part: str, *, sdist: bool = False) -> Path:
        """Unpacks only the files whose path contains `part`."""

        def fetch(folder: Path) -> None:
            form = ["--no-binary", name] if sdist else ["--only-binary", name, "--python-version", "3.11"]
            pip = [
                sys.executable,
                "-m",
                "pip",
                "download",
                "-q",
                "--disable-pip-version-check",
                "--no-deps",
                "-d",
                str(folder),
            ]
            subprocess.run([*pip, *form, f"{name}=={version}"], check=True)
            (archive,) = folder.iterdir()
            if sdist:
                with tarfile.open(archive) as tar:
                    tar.extractall(folder, [m for m in tar if part in m.name and m.isfile()], filter="data")
            else:
                with zipfile.ZipFile(archive) as wheel:
                    wheel.extractall(folder, [n for n in wheel.namelist() if part in n])
            archive.unlink()

        return self._once(f"{name}-{version}", fetch)
