#include "region/child_cpu.h"

#include "base/file.h"
#include "machine/proc_pid.h"
#include "region/overhead.h"
#include "region/thread_state.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_DESCENDANTS = 4096 };

struct descendant {
    pid_t pid;
    int64_t reaped_ns; /* of the children that it had waited for, at the last search */
};

static struct descendant descendants[MAX_DESCENDANTS]; /* parents first */

static struct child_cpu {
    size_t count;
    int64_t search_allowed_ns;
    int64_t taken_ns; /* the highest total so far */
    bool was_short;   /* the last search found less than that */
    const char *problem;
} children;

static int64_t tick_ns(void)
{
    return SECOND / sysconf(_SC_CLK_TCK);
}

static bool has_children(void)
{
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void add_descendant(void *unused, pid_t pid)
{
    (void)unused;
    if (children.count < MAX_DESCENDANTS)
        descendants[children.count++] = (struct descendant){pid};
    else
        children.problem = "there were more than 4,096 at once";
}

static void add_children_of_thread(void *threads_fd, pid_t thread)
{
    thread_for_each_child(*(int *)threads_fd, thread, add_descendant, NULL);
}

static void add_children_of(pid_t pid)
{
    int threads_fd = pid_threads_open(pid);
    pid_for_each_thread(threads_fd, add_children_of_thread, &threads_fd);
    file_close(&threads_fd);
}

static void find_descendants(int64_t now_ns)
{
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    children.count = 0;
    add_children_of(getpid());
    if (children.count == 0 && access("/proc/thread-self/children", R_OK) < 0)
        children.problem = "/proc does not list them, so each counts only once it is waited for";
    for (size_t i = 0; i < children.count; i++) {
        struct pid_stat stat;
        if (!pid_stat_read(descendants[i].pid, &stat))
            continue;
        descendants[i].reaped_ns =
            (int64_t)(stat.children.user_ticks + stat.children.system_ticks) * tick_ns();
        add_children_of(descendants[i].pid);
    }
    children.search_allowed_ns = overhead_next_ns(children.search_allowed_ns, now_ns,
                                                  clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

/* Parents are read first, so a process that is reaped meanwhile is missed once, never doubled. */
static int64_t total_ns(void)
{
    struct rusage reaped = {0};
    getrusage(RUSAGE_CHILDREN, &reaped);
    double reaped_s = timeval_seconds(reaped.ru_utime) + timeval_seconds(reaped.ru_stime);
    int64_t ns = (int64_t)(reaped_s * SECOND);
    for (size_t i = 0; i < children.count; i++) {
        uint64_t own_ns;
        if (pid_cpu_time(descendants[i].pid, &own_ns))
            ns += (int64_t)own_ns + descendants[i].reaped_ns;
    }
    return ns;
}

/* A total that falls, and stays down, has lost a process that no descendant waited for. /proc
 * rounds each parent's share down to whole ticks. */
static void check_for_loss(int64_t ns)
{
    bool is_short = ns < children.taken_ns - 2 * tick_ns() * (int64_t)children.count - MILLISECOND;
    if (is_short && children.was_short) {
        children.problem = "one was orphaned, or ended without being waited for";
        children.taken_ns = ns;
    }
    children.was_short = is_short && !children.was_short;
}

int64_t child_cpu_take(enum child_search search, int64_t now_ns)
{
    int64_t reserve_ns = search == SEARCH_IF_IDLE ? OVERHEAD_BURST : 0;
    bool is_current = true;
    if (!has_children())
        children.count = 0;
    else if (search == SEARCH_ALWAYS || now_ns - reserve_ns >= children.search_allowed_ns)
        find_descendants(now_ns);
    else
        is_current = false;

    int64_t ns = total_ns();
    if (is_current)
        check_for_loss(ns);
    return advance_mark(&children.taken_ns, ns);
}

const char *child_cpu_problem(void)
{
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 &&
        (action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT))
        return "the program ignores SIGCHLD, so the kernel discards their CPU time when they end";
    return children.problem;
}

void child_cpu_reset(void)
{
    children = (struct child_cpu){0};
}
