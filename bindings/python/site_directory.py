"""Prints where this Python looks for packages under a prefix, or else where it usually would."""

import site
import sys
import sysconfig

prefix = sys.argv[1]
searched = [path for path in site.getsitepackages() if path.startswith(f"{prefix}/lib")]
print(searched[0] if searched else sysconfig.get_path("purelib", "posix_prefix", {"base": prefix}))
