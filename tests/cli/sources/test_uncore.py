"""The uncore PMUs of each family, on simulated machines.

Events that sysfs does not name are given here as whole config words, so that the table's terms and
their encoding are both checked. The simulator refuses any other event."""

import errno

import host
import pytest
from formula import READS, TIME, error, sequence
from simulator import Machine, amd, arm, intel
from support import as_nobody, prony, prony_json, stat_json, values

GLOBS = ["*.mem_*bytes", "*.mem_concurrency", "*.misses", "*.link_bytes"]
PLAIN = {"event": "config:0-7", "umask": "config:8-15"}
WIDE_UMASK = {**PLAIN, "umask": "config:8-15,32-57"}
NORTHBRIDGE = {**PLAIN, "event": "config:0-7,32-35"}
TICKS = 1000


def once(count):
    """So many in package 0 and twice as many in package 1, just after the first read."""
    return lambda cpu: sequence(0, count * (cpu.package + 1))


def depth(requests):
    return lambda cpu: READS * (TICKS * requests * (cpu.package + 1))


def add(machine, names, events, formats=PLAIN, config1=0, **properties):
    """`events` is {config or "name terms": count}."""
    for pmu_name in names.split():
        pmu = machine.shared_pmu(pmu_name, formats=formats, **{"counters": 4, **properties})
        for event, count in events.items():
            if isinstance(event, str):
                pmu.event(*event.split(), count)
            else:
                pmu.event(None, event, count, config1=config1 if event > 0xFF else 0)


def read(machine, *globs, **options):
    return values(prony_json("get", "-i", "20ms", *(globs or GLOBS), env=machine.live(), **options))


def truth(packages=2, **of_package_0):
    """The meters for these figures of package 0, with their totals."""
    if "mem_read_bytes" in of_package_0:
        of_package_0["mem_bytes"] = of_package_0["mem_read_bytes"] + of_package_0["mem_write_bytes"]
    meters = {}
    for quantity, value in of_package_0.items():
        scope = "l3cache" if quantity == "misses" else "package"
        meters.update({f"{scope}{i}.{quantity}": value * (i + 1) for i in range(packages)})
        meters[f"system.{quantity}"] = value * sum(range(packages + 1))
    return pytest.approx(meters, rel=1e-3)


def two_sockets(tmp_path, processor, **shape):
    return Machine(tmp_path / "m", processor, packages=2, **shape)


def cas_counts(read_terms, write_terms):
    return {f"cas_count_read {read_terms}": once(700), f"cas_count_write {write_terms}": once(300)}


def sandy_bridge_imcs(machine):
    events = cas_counts("event=0x04,umask=0x03", "event=0x04,umask=0x0c")
    add(machine, "uncore_imc_0 uncore_imc_1", events)


TWO_CHANNELS = {"mem_read_bytes": 2 * 700 * 64, "mem_write_bytes": 2 * 300 * 64}
TWO_SLICES = {**TWO_CHANNELS, "mem_concurrency": 2 * 5, "misses": 2 * 400}


def test_nehalem(tmp_path):
    machine = two_sockets(tmp_path, intel(0x1A))
    events = {
        "clockticks event=0xff,umask=0x00": READS * TICKS,
        "qmc_normal_reads_any event=0x2c,umask=0x0f": once(1400),
        "qmc_writes_full_any event=0x2f,umask=0x0f": once(600),
        "qhl_request_remote_reads event=0x20,umask=0x04": once(50),
        "qhl_request_remote_writes event=0x20,umask=0x08": once(20),
        **{0x12A: depth(2), 0x22A: depth(3), 0x42A: depth(5), 0x309: once(800)},
    }
    add(machine, "uncore", events, counters=9)
    assert read(machine) == truth(**TWO_SLICES, link_bytes=70 * 64)


def test_nehalem_ex(tmp_path):
    machine = two_sockets(tmp_path, intel(0x2E))
    mbox = {"inc_sel": "config:9-13", "fvc": "config1:0-31"}
    reads = {"bbox_cmds_read inc_sel=0xd,fvc=0x2800": once(700)}
    add(machine, "uncore_mbox_0 uncore_mbox_1", reads, mbox)
    bbox = {"event": "config:1-5", "counter": "config:6-7"}
    add(machine, "uncore_bbox_0 uncore_bbox_1", {0x58: once(300), 0x0E: depth(1 / 4)}, bbox)
    add(machine, "uncore_wbox", {"clockticks event=0xff,umask=0": READS * TICKS})
    assert read(machine) == truth(**TWO_CHANNELS, mem_concurrency=2 * 8)


@pytest.mark.parametrize(
    "model, misses, opcode_bits, config1",
    [
        (0x2D, 0x0A35, "23-31", 0),
        (0x3E, 0x0335, "52-60", 0x182 << 52),
        (0x4F, 0x0335, "52-60", 0x182 << 52),
    ],
)
def test_sandy_bridge_to_broadwell(tmp_path, model, misses, opcode_bits, config1):
    machine = two_sockets(tmp_path, intel(model))
    sandy_bridge_imcs(machine)
    formats = {**PLAIN, "filter_opc": f"config1:{opcode_bits}"}
    for name in ("uncore_cbox_0", "uncore_cbox_1"):
        add(machine, name, {0x0A36: depth(5), 0: READS * TICKS}, formats)
        machine.pmus[name].event(None, misses, once(400), config1=config1)
    add(machine, "uncore_qpi_0 uncore_qpi_1", {0x0200: once(900)})
    assert read(machine) == truth(**TWO_SLICES, link_bytes=2 * 900 * 8)


def skylake(tmp_path, **shape):
    machine = two_sockets(tmp_path, intel(0x55), **shape)
    sandy_bridge_imcs(machine)
    bits = {"rem": 32, "loc": 33, "all_op": 35, "nm": 36, "not_nm": 37}
    formats = {**PLAIN, **{f"filter_{name}": f"config1:{bit}" for name, bit in bits.items()}}
    events = {0x2136: depth(5), 0x2135: once(400), 0: READS * TICKS}
    add(machine, "uncore_cha_0 uncore_cha_1", events, formats, config1=0x3B << 32)
    add(machine, "uncore_upi_0 uncore_upi_1", {0x0F02: once(900)})
    return machine


def test_skylake_as_nobody(public):
    meters = read(skylake(public), binary=public / "prony", **as_nobody())
    assert meters == truth(**TWO_SLICES, link_bytes=2 * 100 * 64)


FREE_RUNNING = {"read event=0xff,umask=0x20": once(9), "write event=0xff,umask=0x21": once(5)}
GRANITE_NAMES = {
    f"cas_count_{way}_sch{i} event={5 + i},umask={umask}": once(count)
    for way, umask, count in [("read", 0xCF, 350), ("write", 0xF0, 150)]
    for i in range(2)
}


@pytest.mark.parametrize(
    "model, clock, imc",
    [
        (0x6A, 0, cas_counts("event=0x04,umask=0x0f", "event=0x04,umask=0x30")),
        (0x8F, 1, cas_counts("event=0x05,umask=0xcf", "event=0x05,umask=0xf0")),
        (0xCF, 1, {0xCF05: once(700), 0xF005: once(300)}),
        (0xAD, 1, GRANITE_NAMES),
        (0xAF, 1, {0xCF05: once(400), 0xCF06: once(300), 0xF005: once(100), 0xF006: once(200)}),
    ],
)
def test_ice_lake_to_granite_rapids(tmp_path, model, clock, imc):
    machine = two_sockets(tmp_path, intel(model))
    add(machine, "uncore_imc_0 uncore_imc_1", imc)
    if model == 0x6A:
        add(machine, "uncore_imc_free_running_0", FREE_RUNNING)
    events = {0xC001FE00000136: depth(5), 0xC001FE00000135: once(400), clock: READS * TICKS}
    add(machine, "uncore_cha_0 uncore_cha_1", events, WIDE_UMASK)
    add(machine, "uncore_upi_0", {0x0F02: once(900)})
    assert read(machine) == truth(**TWO_SLICES, link_bytes=100 * 64)


def test_free_running_counters_alone(tmp_path):
    machine = two_sockets(tmp_path, intel(0x6A))
    add(machine, "uncore_imc_free_running_0", FREE_RUNNING)
    assert read(machine) == truth(mem_read_bytes=9 * 64, mem_write_bytes=5 * 64)


def test_xeon_phi(tmp_path):
    machine = Machine(tmp_path / "m", intel(0x57))
    add(machine, "uncore_imc_0 uncore_imc_1", {0x0103: once(700), 0x0203: once(300)})
    add(machine, "uncore_imc_uclk_0", {0x0103: once(9), 0x0203: once(9)})
    assert read(machine) == truth(1, **TWO_CHANNELS)


def test_intel_clients(tmp_path):
    old = Machine(tmp_path / "old", intel(0x2A))
    add(old, "uncore_imc", {"data_reads event=1": once(1400), "data_writes event=2": once(600)})
    events = {0x8834: once(400), "clockticks event=0xff,umask=0": READS * TICKS}
    add(old, "uncore_cbox_0 uncore_cbox_1", events)
    add(old, "uncore_arb", {0x0180: depth(10)})
    assert read(old) == truth(1, **TWO_SLICES)

    new = Machine(tmp_path / "new", intel(0x97))
    events = {"data_read event=0xff,umask=0x20": once(700)}
    events["data_write event=0xff,umask=0x30"] = once(300)
    add(new, "uncore_imc_free_running_0 uncore_imc_free_running_1", events)
    add(new, "uncore_arb_0 uncore_arb_1", {0x0180: depth(5)})
    add(new, "uncore_clock", {"clockticks event=0xff": READS * TICKS})
    assert read(new) == truth(1, **TWO_CHANNELS, mem_concurrency=10)


def test_an_unknown_model_keeps_what_the_kernel_names(tmp_path):
    machine = two_sockets(tmp_path, intel(0xFE))
    sandy_bridge_imcs(machine)
    add(machine, "uncore_cha_0", {0x2136: depth(5), 0: READS * TICKS})
    assert read(machine) == truth(**TWO_CHANNELS)


def each_l3(meters, count):
    """Takes the misses out, for a machine with two L3s in each package."""
    misses = [meters.pop(f"l3cache{i}.misses") for i in range(4)] + [meters.pop("system.misses")]
    assert misses == pytest.approx([count, count, 2 * count, 2 * count, 6 * count], rel=2e-3)
    return meters


@pytest.mark.parametrize("family, model", [(0x10, 0x09), (0x15, 0x01)])
def test_opterons_with_two_nodes_in_a_package(tmp_path, family, model):
    machine = two_sockets(tmp_path, amd(family, model), l3caches=2, cores=4)
    if family == 0x10:
        pmu = machine.core_pmu(formats=NORTHBRIDGE, counters=4)
    else:
        pmu = machine.shared_pmu("amd_nb", "l3cache", formats=NORTHBRIDGE, counters=4)
    links = dict.fromkeys([0x2F6, 0x2F7, 0x2F8, 0x1000002F9], 3000)
    for config, count in {0x3FE0: 6000, 0x40000F7E1: 1200, **links}.items():
        pmu.event(None, config, once(count))
    assert each_l3(read(machine), 1200) == truth(mem_bytes=2 * 6000 * 64, link_bytes=8 * 3000 * 4)


def fabric_config(event, umask):
    return event & 0xFF | (umask & 0xFF) << 8 | umask >> 8 << 24 | event >> 8 << 32


@pytest.mark.parametrize(
    "family, model, scope, fabrics, channels",
    [(0x17, 0x01, "l3cache", 2, 2), (0x17, 0x31, "package", 1, 8), (0x19, 0x01, "package", 1, 8)],
)
def test_zen_to_zen_3_take_turns_on_four_counters(
    tmp_path, family, model, scope, fabrics, channels
):
    machine = two_sockets(tmp_path, amd(family, model), l3caches=2)
    events = {fabric_config(0x07 + 0x40 * i, 0x38): once(6000) for i in range(8)}
    events.update({fabric_config(0x7C7 + 0x40 * i, 0x02): once(3000) for i in range(4)})
    add(machine, "amd_df", events, {**PLAIN, "event": "config:0-7,32-35,59-60"}, scope=scope)
    add(machine, "amd_l3", {0x0104: once(400)}, scope="l3cache")
    assert each_l3(read(machine), 400) == truth(
        mem_bytes=fabrics * channels * 6000 * 64, link_bytes=fabrics * 4 * 3000 * 32
    )


@pytest.mark.parametrize(
    "family, model, first, links", [(0x19, 0x11, 0xB5F, 8), (0x1A, 2, 0xD5F, 6)]
)
def test_zen_4_and_5(tmp_path, family, model, first, links):
    machine = two_sockets(tmp_path, amd(family, model), l3caches=2)
    formats = {"event": "config:0-7", "rdwrmask": "config:8-9"}
    for names, cpu in [("amd_umc_0 amd_umc_1", 0), ("amd_umc_2 amd_umc_3", 2)]:
        add(machine, names, {0x10A: once(700), 0x20A: once(300)}, formats, cpumask=[cpu])
    events = {fabric_config(first + 0x40 * i, 0xF3E): once(50) for i in range(links)}
    formats = {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"}
    add(machine, "amd_df", events, formats, counters=16)
    add(machine, "amd_l3", {0x0104: once(400)}, scope="l3cache")
    assert each_l3(read(machine), 400) == truth(**TWO_CHANNELS, link_bytes=links * 50 * 64)


def test_grace(tmp_path):
    machine = two_sockets(tmp_path, arm(0xD4F))
    events = {
        "cmem_rd_data event=0x1a5": once(2800),
        "cmem_wr_total_bytes event=0x1db": once(600 * 64),
        "cmem_rd_outstanding event=0x1a7": depth(10),
        "scf_cache_refill event=0xf1": once(800),
        "cycles event=0x100000000": READS * TICKS,
    }
    for package, cpu in enumerate([0, 2]):
        name = f"nvidia_scf_pmu_{package}"
        add(machine, name, events, {"event": "config:0-32"}, cpumask=[cpu], counters=7)
    assert read(machine) == truth(**TWO_SLICES)


@pytest.mark.parametrize(
    "type, names",
    [
        (0x5, "hnf_mc_reqs hnf_mc_retries hnf_cache_miss"),
        (0x200, "hns_mc_reqs_local_all hns_mc_retries_local hns_cache_miss_all"),
    ],
)
def test_arm_mesh_counts_a_retried_request_once(tmp_path, type, names):
    machine = Machine(tmp_path / "m", arm(0xD40))
    formats = {"type": "config:0-15", "eventid": "config:16-26"}
    counts = zip(names.split(), [0xD, 0xC, 0x1], [1300, 300, 800])
    events = {f"{name} type={type},eventid={id}": once(count) for name, id, count in counts}
    add(machine, "arm_cmn_0", events, formats)
    assert read(machine) == truth(1, mem_bytes=64000, misses=800)


def test_arm_memory_controllers_do_not_tell_their_package(tmp_path):
    altra = two_sockets(tmp_path, arm(0xD0C))
    formats = {"mask": "config:0-44", "match": "config1:0-44", "event": "config2:3-8"}
    for name, cpu in [("arm_dmc620_10008c000", 0), ("arm_dmc620_50008c000", 2)]:
        pmu = altra.shared_pmu(name, formats=formats, cpumask=[cpu])
        pmu.put({"events/clkdiv2_rdwr": "event=0x12"})
        pmu.event(None, 1, sequence(0, 700)).event(None, 1, sequence(0, 300), config1=1)
    totals = {**TWO_CHANNELS, "mem_bytes": 2000 * 64}
    assert read(altra) == {f"system.{name}": value for name, value in totals.items()}

    yitian = Machine(tmp_path / "yitian", arm(0xD49))
    events = {
        "hif_rd event=2": once(700),
        "hif_wr event=1": once(200),
        "hif_rmw event=3": once(100),
    }
    add(yitian, "ali_drw_21000 ali_drw_21080", events)
    assert read(yitian) == truth(1, **TWO_CHANNELS)


def test_one_unit_for_two_caches_is_the_packages(tmp_path):
    meters = read(skylake(tmp_path, l3caches=2), "*.misses")
    assert meters == {"package0.misses": 800, "package1.misses": 1600, "system.misses": 2400}


def test_a_sum_is_whole_or_absent(tmp_path):
    machine = skylake(tmp_path)
    channel = machine.pmus["uncore_imc_1"]
    channel.event(None, 0x0304, lambda cpu: error(errno.EMFILE) if cpu.package else once(700)(cpu))
    assert read(machine, "*.mem_read_bytes", "system.mem_write_bytes") == {
        "package0.mem_read_bytes": 1400 * 64,
        "system.mem_write_bytes": 1800 * 64,
    }

    for config in (0x0304, 0x0C04):  # a channel that only package 0 has
        channel.event(None, config, lambda cpu: error(errno.EINVAL) if cpu.package else READS * 0)
    assert read(machine, "system.mem_read_bytes") == {"system.mem_read_bytes": 2100 * 64}


def test_stat_counts_over_the_run_and_reads_only_what_it_shows(tmp_path):
    machine = skylake(tmp_path, log=True)
    rate, imcs = TIME * 1e8, [machine.pmus[f"uncore_imc_{i}"] for i in range(2)]
    for imc in imcs:
        imc.event(None, 0x0304, rate)
    meters = values(stat_json("--", "sleep", "0.1", env=machine.live())["meters"])
    reads = [machine.reads(imc.log_name, cpu) for imc in imcs for cpu in (0, 2)]
    lines = sum(rate.at(times[-1]) - rate.at(times[0]) for times in reads)
    assert meters["system.mem_read_bytes"] == pytest.approx(64 * lines, rel=1e-5)
    assert machine.reads(machine.pmus["uncore_upi_0"].log_name) == []


def failure(machine, meter):
    return prony("get", "-i", "20ms", meter, env=machine.live(), status=1).stderr


def test_absence_is_explained(tmp_path):
    guest = Machine(tmp_path / "guest", intel(0x55, flags="hypervisor"))
    assert "bare-metal" in failure(guest, "package0.mem_read_bytes")
    add(guest, "uncore_imc_0", {"cas_count_read event=4,umask=3": 0})
    assert "all read 0" in failure(guest, "package0.mem_read_bytes")
    guest.paranoid(1)
    assert "perf_event_paranoid=0" in failure(guest, "package0.mem_read_bytes")

    graviton = Machine(tmp_path / "graviton", arm(0xD40))
    add(graviton, "arm_cmn_0", {"hnf_mc_reqs event=0xd": once(1), "hnf_mc_retries event=0xc": 0})
    assert "see system.mem_bytes" in failure(graviton, "system.mem_read_bytes")
    assert "no uncore event" in failure(graviton, "package0.mem_concurrency")
    assert "only one package" in failure(graviton, "system.link_bytes")


def test_the_controllers_total_is_not_added_to_resctrls(tmp_path):
    machine = skylake(tmp_path)
    for id in range(2):
        machine.file(f"sys/fs/resctrl/mon_data/mon_L3_0{id}/mbm_total_bytes", sequence(0, 5))
    meters = read(machine, "*.mem_bytes")
    assert (meters["l3cache0.mem_bytes"], meters["system.mem_bytes"]) == (5, 3 * 2000 * 64)


def test_on_a_real_uncore():
    # Prony knows more controllers than the probe does, and those are tested too.
    reported = prony("get", "-i", "20ms", "system.mem_write_bytes", status=None).stdout
    if not (host.can_count_memory_writes() or reported):
        pytest.skip("needs a memory controller that counts writes")
    size = 2**30
    copy = ["dd", "if=/dev/zero", "of=/dev/null", f"bs={size}", "count=2", "status=none"]
    meters = values(stat_json("--", *copy)["meters"])
    assert meters["system.mem_write_bytes"] > size
