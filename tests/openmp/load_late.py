"""Loads builds of scenes.c privately, as Python's extensions are, and has each play a scene."""

import _ctypes
import ctypes
import sys

for path in sys.argv[2:]:
    library = ctypes.CDLL(path, ctypes.RTLD_LOCAL)
    library.play(sys.argv[1].encode())
    _ctypes.dlclose(library._handle)
