#include "support/check.h"

#include "attribution/cgroup_owner.h"
#include "attribution/cgroup_table.h"
#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>

#define ID   "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID  "1a2b3c4d-0000-4000-8000-0123456789ab"
#define UID_ "1a2b3c4d_0000_4000_8000_0123456789ab"

#define ROOT "sys/fs/cgroup"

enum { CPUS = 16 };

static void paths_name_their_owners(void **state)
{
    static const char *const cases[][3] = {
        {"/", "cgroup", "/"},
        {"/batch/night", "cgroup", "/batch/night"},
        {"/system.slice/redis.service", "unit", "redis.service"},
        {"/system.slice/systemd-udevd.service/udev", "unit", "systemd-udevd.service/udev"},
        {"/docker/" ID, "container", "docker 0123456789ab"},
        {"/system.slice/docker-" ID ".scope", "container", "docker 0123456789ab"},
        {"/containerd/" ID, "container", "containerd 0123456789ab"},
        {"/machine.slice/libpod-" ID ".scope", "container", "podman 0123456789ab"},
        {"/machine.slice/libpod-conmon-" ID ".scope", "unit", "libpod-conmon-" ID ".scope"},
        {"/crio-" ID, "container", "cri-o 0123456789ab"},
        {"/docker/0" ID, "cgroup", "/docker/0" ID},
        {"/kubepods/burstable/pod" UID, "pod", "pod 1a2b3c4d"},
        {"/kubepods/pod" UID "/" ID, "container", "pod 1a2b3c4d/0123456789ab"},
        {"/kubepods.slice/kubepods-pod" UID_ ".slice/cri-containerd-" ID ".scope", "container",
         "pod 1a2b3c4d/0123456789ab"},
        {"/system.slice/kubepods-besteffort-pod" UID_ ".slice:cri-containerd:" ID, "container",
         "pod 1a2b3c4d/0123456789ab"},
        {"/pod" UID, "cgroup", "/pod" UID},
        {"/slurm_node7/uid_1000/job_4711", "job", "job 4711"},
        {"/system.slice/node7_slurmstepd.scope/job_4711", "job", "job 4711"},
        {"/batch/job_4711", "cgroup", "/batch/job_4711"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct cgroup_owner owner;
        cgroup_owner_of(cases[i][0], &owner);
        assert_string_equal(owner_kind_name(owner.kind), cases[i][1]);
        assert_string_equal(owner.name, cases[i][2]);
        assert_string_equal(owner.container_id, owner.kind == OWNER_CONTAINER ? ID : "");
        assert_string_equal(owner.pod_uid, starts_with(owner.name, "pod ") ? UID : "");
        assert_string_equal(owner.slurm_job, owner.kind == OWNER_JOB ? "4711" : "");
    }
}

static struct cgroup_table table;
static int64_t now_ns;

static void put_number(const char *mount, const char *path, const char *file, const char *prefix,
                       double number)
{
    char name[2 * PATH_SIZE];
    text_format(name, sizeof name, ROOT "%s%s/%s", mount, path, file);
    put_file(name, "%s%.0f\n", prefix, number);
}

static void put_v2(const char *path, double cpu_s)
{
    put_number("", path, "cpu.stat", "usage_usec ", cpu_s * 1e6);
}

static void put_unified(const char *path, double cpu_s)
{
    put_number("/unified", path, "cpu.stat", "usage_usec ", cpu_s * 1e6);
}

static void put_v1(const char *path, double cpu_s)
{
    put_number("/cpuacct", path, "cpuacct.usage", "", cpu_s * 1e9);
}

static void remove_v2(const char *path)
{
    char name[PATH_SIZE];
    text_format(name, sizeof name, ROOT "%s/cpu.stat", path);
    assert_int_equal(remove(scratch_path(name)), 0);
    *strrchr(name, '/') = '\0';
    assert_int_equal(remove(scratch_path(name)), 0);
}

/* A second after the last. */
static void scan(void)
{
    cgroup_table_scan(&table, now_ns += SECOND, CPUS);
}

static void start(size_t limit)
{
    assert_ok(sysroot_choose(scratch()));
    assert_ok(cgroup_table_open(&table, (struct cgroup_limits){limit, 10 * SECOND}));
    scan();
}

/* All unknown if it is not listed. */
static struct resource_usage usage_of(const char *path)
{
    for (size_t i = 0; i < table.count; i++)
        if (strcmp(table.entries[i]->path, path) == 0)
            return table.entries[i]->usage;
    return UNKNOWN_USAGE;
}

#define assert_cpu(path, seconds) assert_near(usage_of(path).cpu_s, seconds, 1e-9)
#define assert_unlisted(path)     assert_true(isnan(usage_of(path).cpu_s))

static void a_parent_leaves_out_its_children(void **state)
{
    static const char *const paths[] = {"", "/a", "/a/b"};
    for (int step = 0; step < 2; step++) {
        for (int i = 0; i < 3; i++) {
            double amount = 100 + step * (7 - 3 * i);
            put_v2(paths[i], amount);
            put_number("", paths[i], "cpu.pressure", "some avg10=0.00 total=", amount * 1e5);
            put_number("", paths[i], "memory.current", "", amount);
        }
        step == 0 ? start(100) : scan();
    }
    assert_cpu("/", 3);
    assert_cpu("/a", 3);
    assert_cpu("/a/b", 1);
    assert_near(usage_of("/a").wait_s, 0.3, 1e-9);
    assert_near(usage_of("/a").memory_bytes, 3, 0);
    assert_near(usage_of("/a/b").memory_bytes, 101, 0);
    assert_true(isnan(usage_of("/a").throttled_s));
    cgroup_table_close(&table);
}

static void a_child_that_is_read_later_is_not_counted_twice(void **state)
{
    put_v2("", 0), put_v2("/a", 0);
    start(100);
    for (int i = 1; i <= 100; i++) {
        put_v2("", i), put_v2("/a", i + 0.1 * (i % 2));
        scan();
    }
    assert_cpu("/", 0);
    assert_cpu("/a", 100);
    cgroup_table_close(&table);
}

static void cgroups_end_and_return(void **state)
{
    put_v2("", 50);
    start(100);
    put_v2("", 52), put_v2("/a", 2);
    scan();
    assert_cpu("/a", 2);

    put_v2("", 53), remove_v2("/a");
    scan();
    assert_cpu("/a", 2);
    assert_cpu("/", 1);
    assert_int_equal(table.live_count, 1);

    put_v2("", 53.5), put_v2("/a", 0.5), put_v2("/renamed", 5000);
    scan();
    assert_cpu("/a", 2.5);
    assert_cpu("/renamed", 0);

    remove_v2("/a");
    for (int i = 0; i < 10; i++)
        scan();
    assert_cpu("/a", 2.5);
    scan();
    assert_unlisted("/a");
    cgroup_table_close(&table);
}

static void a_container_or_job_is_one_entry(void **state)
{
    put_v2("", 0);
    start(100);
    put_v2("", 3), put_v2("/slurm", 2), put_v2("/slurm/job_1", 2), put_v2("/slurm/job_1/step_0", 2);
    put_v2("/libpod-" ID, 1), put_v2("/libpod-" ID "/container", 1);
    scan();
    assert_int_equal(table.count, 4);
    assert_cpu("/slurm/job_1", 2);
    assert_cpu("/libpod-" ID, 1);
    cgroup_table_close(&table);
}

static void the_deepest_are_cut_off_at_the_limit(void **state)
{
    put_v2("", 0), put_v2("/a", 0), put_v2("/a/deep", 0), put_v2("/b", 0);
    start(3);
    put_v2("", 4), put_v2("/a", 4), put_v2("/a/deep", 4);
    scan();
    assert_cpu("/a", 4);
    assert_unlisted("/a/deep");
    assert_int_equal(table.unlisted_count, 1);

    remove_v2("/b");
    scan(), scan();
    put_v2("", 5), put_v2("/a", 5), put_v2("/a/deep", 5);
    scan();
    assert_cpu("/a", 4);
    assert_cpu("/a/deep", 1);
    cgroup_table_close(&table);
}

static void ended_cgroups_are_bounded_too(void **state)
{
    char path[32];
    put_v2("", 0);
    start(3);
    for (int i = 0; i < 20; i++) {
        if (i > 0)
            remove_v2(path);
        text_format(path, sizeof path, "/g%d", i);
        put_v2("", i + 1), put_v2(path, 1);
        scan();
        assert_true(table.count <= 2 + 3);
    }
    assert_cpu("/g16", 1);
    assert_unlisted("/g15");
    cgroup_table_close(&table);
}

static void version_1_has_each_controller_apart(void **state)
{
    put_v1("", 12), put_v1("/a", 2);
    put_file(ROOT "/cpu/a/cpu.stat", "nr_periods 10\nnr_throttled 4\nthrottled_time 250000000\n");
    put_number("/memory", "/a", "memory.usage_in_bytes", "", 4096);
    start(100);
    put_v1("", 15), put_v1("/a", 4);
    put_file(ROOT "/cpu/a/cpu.stat", "nr_periods 20\nnr_throttled 7\nthrottled_time 750000000\n");
    scan();
    assert_cpu("/", 1);
    assert_cpu("/a", 2);
    struct resource_usage usage = usage_of("/a");
    assert_near(usage.throttled_s, 0.5, 1e-9);
    assert_near(usage.quota_periods, 10, 0);
    assert_near(usage.throttled_periods, 3, 0);
    assert_near(usage.memory_bytes, 4096, 0);
    assert_true(isnan(usage.wait_s));
    cgroup_table_close(&table);
}

static void a_hybrid_machine_counts_nothing_twice(void **state)
{
    put_file(ROOT "/unified/cgroup.controllers", "\n");
    put_unified("", 0), put_v1("", 0);
    start(100);
    put_file("proc/77/cgroup", "2:cpu,cpuacct:/slurm/job_1/step_0/task_0\n0::/slurmd.service\n");
    put_file(ROOT "/cpuacct/slurm/job_1/step_0/task_0/cgroup.procs", "77\n78\n");
    put_unified("", 10), put_unified("/slurmd.service", 6), put_unified("/both", 3);
    put_v1("", 10), put_v1("/slurm", 5.5), put_v1("/slurm/job_1", 5), put_v1("/both", 3);
    scan();
    assert_int_equal(table.count, 5);
    assert_cpu("/slurm/job_1", 5);
    assert_cpu("/slurm", 0.5);
    assert_cpu("/slurmd.service", 0.5);
    assert_cpu("/both", 3);
    assert_cpu("/", 1);
    const struct cgroup_entry *entry = cgroup_table_find_process(&table, 77);
    require(entry);
    assert_string_equal(entry->path, "/slurm/job_1");
    cgroup_table_close(&table);
}

static void a_cgroup_may_leave_version_2_first(void **state)
{
    put_file(ROOT "/unified/cgroup.controllers", "\n");
    put_unified("", 0), put_v1("", 0);
    start(100);
    put_unified("", 3), put_unified("/a", 3), put_v1("", 3), put_v1("/a", 3);
    scan();
    remove_v2("/unified/a");
    scan();
    assert_cpu("/a", 3);
    cgroup_table_close(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_name_their_owners),
        scratch_test(a_parent_leaves_out_its_children),
        scratch_test(a_child_that_is_read_later_is_not_counted_twice),
        scratch_test(cgroups_end_and_return),
        scratch_test(a_container_or_job_is_one_entry),
        scratch_test(the_deepest_are_cut_off_at_the_limit),
        scratch_test(ended_cgroups_are_bounded_too),
        scratch_test(version_1_has_each_controller_apart),
        scratch_test(a_hybrid_machine_counts_nothing_twice),
        scratch_test(a_cgroup_may_leave_version_2_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
