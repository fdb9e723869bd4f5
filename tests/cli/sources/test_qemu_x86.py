"""The real binary on the kernel's own msr driver, in an emulated machine of two packages."""

import json
import platform
import re
import shutil
from pathlib import Path

import debian
import pytest
from support import PRONY, preload, run, values

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build"),
]

RDMSR_ARGUMENTS = ["0x1b", "-a 0x1b", "-p 3 27", "-a -f 8:8 0x1b", "-f 31:0 -x 0x1b", "-d 0x277"]

# CPU 2 is the one through which the second package's registers are read. The daemon samples the
# clock in a thread of its own, which can lag behind `prony temp` on a loaded host.
SCRIPT = f"""
echo root:x:0:0::/:/bin/sh > /etc/passwd
echo nobody:x:65534:65534::/:/bin/sh >> /etc/passwd
case_() {{ echo "@$1"; sh -c "$2" 2>&1; echo "@end"; }}
each() {{ for words in {" ".join(map(repr, RDMSR_ARGUMENTS))}; do echo "$1 $words"; done; }}
rows() {{ end=$(($(wc -l < /tmp/rows) + 3)); until [ $(wc -l < /tmp/rows) -ge $end ]; do
    sleep 0.1; done; }}
clocks() {{ for i in $(seq 20); do
    [ $(prony get --json cpu2.clock_mhz | grep -c '"msr"') = $1 ] && break; sleep 0.1; done; }}

case_ no_driver "prony msr 0x1b"
insmod /msr.ko
case_ ours "$(each 'prony msr')"
case_ rdmsr "$(each rdmsr)"
case_ zeros "prony get --json"
case_ no_access "su nobody -c 'prony msr 0x1b'"
chmod 644 /dev/cpu/0/msr
case_ no_capability "su nobody -c 'prony msr 0x1b'"

export PRONY_BOARD=/tmp/board
touch /tmp/rows
LD_PRELOAD=/fill_registers.so prony daemon -i 100ms &
until [ -n "$(ls /tmp/board 2> /dev/null)" ]; do sleep 0.1; done
LD_PRELOAD=/fill_registers.so prony temp --json 0.2 >> /tmp/rows &
rows; clocks 1
case_ before "prony get --json"
echo 0 > /sys/devices/system/cpu/cpu2/online; rows; clocks 0
case_ during "prony get --json"
case_ offline "prony msr -p 2 0x1b"
echo 1 > /sys/devices/system/cpu/cpu2/online; rows; clocks 1
case_ after "prony get --json"
kill $!
case_ rows "cat /tmp/rows"
"""


def install(program, root):
    shutil.copy(program, root / "bin")
    for library in map(Path, re.findall(r"/\S+", run("ldd", program).stdout)):
        (root / library.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library.relative_to("/"))


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    try:
        image, modules = debian.kernel("amd64")
        rdmsr = next(debian.unpacked("msr-tools").glob("**/sbin/rdmsr"))
    except debian.NotAvailable as lack:
        pytest.skip(str(lack))

    root = tmp_path_factory.mktemp("x86") / "root"
    for directory in ("bin", "etc"):
        (root / directory).mkdir(parents=True)
    root.chmod(0o755)
    install(PRONY, root)
    install(rdmsr, root)
    shutil.copy(preload("fill_registers")["LD_PRELOAD"], root)
    shutil.copy(next(modules.glob("**/msr.ko*")), root / "msr.ko")

    # With a host thread for each CPU, or with its check of the timer, the kernel can fail to boot
    # on a loaded host.
    console = run(
        *"qemu-system-x86_64 -accel tcg,thread=single -nic none -m 512".split(),
        *"-display none -serial stdio".split(),
        *"-no-reboot -cpu IvyBridge,model=62 -smp 4,sockets=2,cores=2".split(),
        *["-kernel", image, "-initrd", debian.initramfs(root, "amd64", SCRIPT)],
        *["-append", "console=ttyS0 loglevel=1 panic=-1 no_timer_check"],
        input="",
        timeout=400,
    ).stdout
    return debian.cases(console, SCRIPT)


def test_msr_prints_what_rdmsr_does(guest):
    assert guest["ours"] == guest["rdmsr"]
    assert guest["ours"].split()[1:5] == ["fee00900"] + ["fee00800"] * 3


def test_each_refusal_has_its_own_remedy(guest):
    assert "modprobe msr" in guest["no_driver"]
    assert "Permission denied; run as root" in guest["no_access"]
    assert "CAP_SYS_RAWIO" in guest["no_capability"]
    assert "CPU 2 is offline" in guest["offline"]


def test_registers_that_read_0_measure_nothing(guest):
    meters = json.loads(guest["zeros"])
    measured = [name for name in meters if meters[name]["quality"] == "measured"]
    assert "cpu3.busy_pct" in measured
    assert not [name for name in measured if re.search("clock|temp|energy|power", name)]


def test_an_offline_cpu_loses_only_its_own_meters_and_only_meanwhile(guest):
    before, during, after = (
        {
            name: reading
            for name, reading in json.loads(guest[case]).items()
            if reading["quality"] == "measured"
        }
        for case in ("before", "during", "after")
    )
    lost = before.keys() - during.keys()
    assert lost >= {"cpu2.clock_mhz", "cpu2.busy_pct", "core2.temp_c"}
    assert {name.split(".")[0] for name in lost} == {"cpu2", "core2"}
    assert after.keys() == before.keys()

    assert after["cpu2.clock_mhz"]["source"] == "msr"
    before, during, after = map(values, (before, during, after))
    assert after["cpu2.clock_mhz"] == pytest.approx(after["cpu3.clock_mhz"], rel=0.1)
    for name in ("package1.energy_j", "system.energy_j"):
        assert 0 < before[name] < during[name] < after[name]


def test_temp_leaves_a_gap_in_one_column(guest):
    rows = [json.loads(line)["cpus"] for line in guest["rows"].splitlines()]
    rows = [[cpu["temp_c"] for cpu in row] for row in rows]
    changes = [row for row, last in zip(rows, [None, *rows]) if row != last]
    assert changes == [[60, 61, 62, 63], [60, 61, None, 63], [60, 61, 62, 63]]
