import sys

import pytest
from support import BUILD, ROOT, run


@pytest.mark.heavy
def test_no_global_symbol_is_dead_or_needless():
    done = run(sys.executable, ROOT / ".ci/check_symbols.py", BUILD, status=None)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
