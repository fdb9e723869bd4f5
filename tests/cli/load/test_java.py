"""The Java adapter, in a virtual machine that checks its use of JNI."""

import pytest
from loads import GOLDEN, PLUGIN, own_calibration  # noqa: F401
from support import BUILD, ROOT, prony, run

pytestmark = pytest.mark.heavy

ADAPTER = BUILD / "bindings/java"


def test_loads_run_from_java():
    if not (ADAPTER / "prony.jar").exists():
        pytest.skip("needs a JDK")
    # Calibrated out here, where the virtual machine's own threads are not counted in.
    prony("replay", GOLDEN, "--level", 50, "--duration", "1ms")
    java = ["java", "-Xcheck:jni", "-cp", ADAPTER / "prony.jar", f"-Djava.library.path={ADAPTER}"]
    text = run(*java, ROOT / "tests/programs/LoadCheck.java", GOLDEN, PLUGIN).stdout
    assert "WARNING" not in text
    said = {line.split()[0]: line.split()[1:] for line in text.splitlines()}

    assert said["events"][0].endswith("user-time,system-time,signals")
    assert float(said["faults"][0]) == pytest.approx(20_000, rel=1e-3)
    assert said["faults"][1] == "getrusage"
    assert list(map(float, said["page-faults"])) == pytest.approx([200, 200], rel=0.3)
    assert said["finished"] == ["false"] and said["refused"] == ["true"]
    assert said["zero"] == ["refused"]
    assert said["closed"] == "the load is closed".split()
