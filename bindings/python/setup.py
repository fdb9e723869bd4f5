"""Adds the checkout's libprony to the package, if it has been built. Nothing is compiled here."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

LIBRARY = Path(__file__).resolve().parent / "../../build/libprony.so.1"


class BuildWithLibrary(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        if LIBRARY.exists() and not self.editable_mode:
            shutil.copy(LIBRARY, Path(self.build_lib, "prony"))


setup(cmdclass={"build_py": BuildWithLibrary})
