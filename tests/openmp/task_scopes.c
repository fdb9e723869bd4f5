/* Task programs that end under libgomp, and that hang or fail if a wait covers too many tasks, if a
 * waiting thread runs the wrong one, or if a task's ICVs are not its own. */
#include "cpus.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

/* Held by the waiting task throughout. The tasks that it must not wait for need it. */
static omp_lock_t lock;

static void use_lock(void)
{
    omp_set_lock(&lock);
    omp_unset_lock(&lock);
}

static void poll_until(const atomic_int *value, int wanted)
{
    while (*value < wanted)
        usleep(50);
}

/* libgomp may run any queued child in some waits, so this one is started by another thread. */
static void start_blocked_sibling(void)
{
    static atomic_int started;
    started = 0;
#pragma omp task depend(out : lock)
    {
        started = 1;
        use_lock();
    }
    poll_until(&started, 1);
}

static void taskwait_ignores_grandchildren(void)
{
#pragma omp task
#pragma omp task
    use_lock();
#pragma omp taskwait
}

static void taskwait_does_not_run_a_grandchild(void)
{
    atomic_int started = 0;
#pragma omp task shared(started)
    {
#pragma omp task
        use_lock();
        started = 1;
        usleep(2000);
    }
    poll_until(&started, 1);
#pragma omp taskwait
}

static void taskwait_ignores_an_undeferred_childs_children(void)
{
#pragma omp task if (0)
#pragma omp task
    use_lock();
#pragma omp taskwait
}

static void taskwait_depend_ignores_other_siblings(void)
{
    int a = 0, b = 0;
    start_blocked_sibling();
#pragma omp task shared(a) depend(out : a)
    a = 1;
#pragma omp task shared(a, b) depend(in : a) depend(out : b)
    b = a + 1;
#pragma omp taskwait depend(in : b)
    EXPECT(b == 2);
}

static void undeferred_task_ignores_other_siblings(void)
{
    int a = 0;
    start_blocked_sibling();
#pragma omp task shared(a) depend(out : a)
    a = 1;
#pragma omp task shared(a) depend(in : a) if (0)
    EXPECT(a == 1);
}

static void taskgroup_needs_only_its_predecessors(void)
{
    int a = 0;
    start_blocked_sibling();
#pragma omp task shared(a) depend(out : a)
    a = 1;
#pragma omp taskgroup
#pragma omp task shared(a) depend(inout : a)
    a *= 2;
    EXPECT(a == 2);
}

static void taskgroup_ignores_an_older_siblings_children(void)
{
#pragma omp task
#pragma omp task
    use_lock();
#pragma omp taskgroup
    {
#pragma omp taskwait
    }
}

static void a_long_backlog_is_not_waited_for(void)
{
    start_blocked_sibling();
    for (int i = 0; i < 70000; i++) {
#pragma omp task depend(inout : lock)
        use_lock();
    }
}

static void finished_tasks_leave_room_to_defer(void)
{
    atomic_int done = 0;
    int count = 64 * omp_get_num_threads() - 2;
    for (int i = 0; i < count; i++) {
#pragma omp task shared(done)
        done++;
    }
    poll_until(&done, count);
    for (int i = 0; i < 20; i++) {
#pragma omp task
        use_lock();
    }
}

static void a_barrier_starts_tasks_in_order(void)
{
    static atomic_int turn;
    turn = 0;
    for (int i = 0; i < 20; i++) {
#pragma omp task
        {
            poll_until(&turn, i);
            turn++;
        }
    }
}

/* Every thread runs a task that leaves a pipeline behind it. */
static void a_barrier_starts_grandchildren_in_order(void)
{
    static atomic_int turns[64], started;
    started = 0;
    for (int pipeline = 0; pipeline < omp_get_num_threads(); pipeline++) {
        turns[pipeline] = 0;
#pragma omp task
        {
            started++;
            poll_until(&started, omp_get_num_threads());
            for (int i = 0; i < 20; i++) {
#pragma omp task
                {
                    poll_until(&turns[pipeline], i);
                    turns[pipeline]++;
                }
            }
        }
    }
}

/* The nested team has one thread, which runs the child at the barrier that ends the region. */
static void a_nested_region_completes_its_own_tasks(void)
{
    int done = 0;
#pragma omp parallel
#pragma omp task final(1)
    EXPECT(omp_in_final());
#pragma omp parallel shared(done)
#pragma omp task
#pragma omp task
    {
        usleep(2000);
        done = omp_get_level();
    }
    EXPECT(done == 2);
}

#ifdef BY_DLSYM
#define SETTER(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))
#else
#define SETTER(name) name
#endif

static void set_icvs(int key)
{
#ifdef BY_DLSYM /* importing this one would leave the tasks to libgomp */
    SETTER(omp_set_max_active_levels)(key % 4);
#endif
    SETTER(omp_set_num_threads)(key);
    SETTER(omp_set_dynamic)(key % 2);
    SETTER(omp_set_schedule)(key % 3 ? omp_sched_guided : omp_sched_static, key);
}

static void check_icvs(int key)
{
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    EXPECT(omp_get_max_threads() == key && omp_get_dynamic() == key % 2);
    EXPECT(kind == (key % 3 ? omp_sched_guided : omp_sched_static) && chunk == key);
#ifdef BY_DLSYM
    EXPECT(omp_get_max_active_levels() == key % 4);
#endif
}

static void tree_of_icvs(int key)
{
    for (int child = 2 * key; child < 2 * key + 2 && child < 500; child++) {
        set_icvs(child);
#pragma omp task if (child % 5 != 0)
        {
            check_icvs(child);
            tree_of_icvs(child);
            set_icvs(1000);
        }
        check_icvs(child);
    }
    set_icvs(key);
#pragma omp taskwait
    check_icvs(key);
}

static void icvs_belong_to_each_task(void)
{
    tree_of_icvs(1);
}

static void run(void (*scenario)(void))
{
#pragma omp parallel
    {
        int own_threads = omp_get_max_threads();
#pragma omp single
#pragma omp task if (0)
        {
            omp_set_lock(&lock);
            scenario();
            omp_unset_lock(&lock);
        }
        EXPECT(omp_get_max_threads() == own_threads);
    }
}

static void copyprivate_runs_and_completes_tasks(void)
{
    static atomic_int started;
#pragma omp parallel
    for (int i = 1; i < 5; i++) {
        int value[1] = {0}; /* gcc copies an array after the barrier */
#pragma omp single copyprivate(value)
        {
            started = 0;
#pragma omp task shared(value)
            {
                started = 1;
                usleep(1000);
                value[0] = i;
            }
            poll_until(&started, 1);
        }
        EXPECT(value[0] == i);
    }
}

/* libgomp itself keeps errno only where it makes system calls without libc. */
static void waits_keep_errno(void)
{
#ifdef __x86_64__
    static atomic_int started;
    started = 0;
#pragma omp task
    {
        started = 1;
        usleep(10000);
    }
    poll_until(&started, 1);
    errno = 0;
#pragma omp taskwait
    EXPECT(errno == 0);
#endif
}

int main(void)
{
    omp_init_lock(&lock);
    for (int round = 0; round < 3; round++) {
        run(taskwait_ignores_grandchildren);
        run(taskwait_does_not_run_a_grandchild);
        run(taskwait_ignores_an_undeferred_childs_children);
        run(taskwait_depend_ignores_other_siblings);
        run(undeferred_task_ignores_other_siblings);
        run(taskgroup_needs_only_its_predecessors);
        run(taskgroup_ignores_an_older_siblings_children);
        run(finished_tasks_leave_room_to_defer);
        run(a_barrier_starts_tasks_in_order);
        run(a_barrier_starts_grandchildren_in_order);
        run(a_nested_region_completes_its_own_tasks);
        run(icvs_belong_to_each_task);
        run(waits_keep_errno);
        copyprivate_runs_and_completes_tasks();
    }
    run(a_long_backlog_is_not_waited_for);
    return 0;
}
