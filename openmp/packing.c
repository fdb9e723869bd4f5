#include "packing.h"

#include "base/futex.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

struct packed_thread {
    struct packed_thread *next;
    struct packing *_Atomic packing;
    pid_t id; /* 0 until it is in the list */
    bool is_confined;
    atomic_bool is_working;
    cpu_set_t own, confined;
};

/* Guards the list, its entries, `suspensions`, and every change of a packing's limit. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct packed_thread *threads;
static unsigned suspensions;
static pthread_key_t exit_key;
static atomic_bool is_in_use;

static _Thread_local struct packed_thread this_thread;
static _Thread_local struct packing hosted;
static _Thread_local bool is_internal; /* a helper, or a host that is creating one */

/* The first of a packing's threads in the list, from `thread` on. */
static struct packed_thread *find_thread(struct packed_thread *thread,
                                         const struct packing *packing)
{
    while (thread && thread->packing != packing)
        thread = thread->next;
    return thread;
}

/* System calls, because this library interposes libc's wrappers. */
static bool get_mask(pid_t id, cpu_set_t *mask)
{
    CPU_ZERO(mask);
    return syscall(SYS_sched_getaffinity, id, sizeof *mask, mask) > 0;
}

static bool set_mask(pid_t id, const cpu_set_t *mask)
{
    return syscall(SYS_sched_setaffinity, id, sizeof *mask, mask) == 0;
}

/* The set must not be empty. */
static size_t next_cpu(const cpu_set_t *set, size_t cpu)
{
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, set));
    return cpu;
}

/* A bound thread stays within its own mask if any of those CPUs is in use. */
static void confine(struct packed_thread *thread, const cpu_set_t *chosen)
{
    if (!get_mask(thread->id, &thread->own))
        return;
    CPU_AND(&thread->confined, &thread->own, chosen);
    if (CPU_COUNT(&thread->confined) == 0)
        thread->confined = *chosen;
    thread->is_confined = set_mask(thread->id, &thread->confined);
}

/* Keeps a mask that something else, such as taskset, has set meanwhile. A thread is first moved to
 * `cpu`, since the kernel would take some milliseconds to spread the team. */
static void release(struct packed_thread *thread, size_t cpu)
{
    cpu_set_t mask;
    if (thread->is_confined && get_mask(thread->id, &mask)) {
        CPU_AND(&thread->confined, &thread->confined, &mask); /* a cpuset may have removed CPUs */
        if (CPU_EQUAL(&mask, &thread->confined)) {
            if (cpu < CPU_SETSIZE && CPU_ISSET(cpu, &thread->own)) {
                CPU_ZERO(&mask);
                CPU_SET(cpu, &mask);
                set_mask(thread->id, &mask);
            }
            set_mask(thread->id, &thread->own);
        }
    }
    thread->is_confined = false;
}

static void unpack(struct packing *packing)
{
    if (!packing || !packing->limit)
        return;
    size_t cpu = (size_t)sched_getcpu();
    for (struct packed_thread *thread = threads; (thread = find_thread(thread, packing));
         thread = thread->next)
        release(thread,
                thread == &this_thread ? CPU_SETSIZE : (cpu = next_cpu(&packing->allowed, cpu)));
    packing->limit = 0;
    futex_wake(&packing->limit);
}

static void allow_cpus_of(struct packing *packing, const struct packed_thread *thread)
{
    cpu_set_t mask;
    get_mask(thread->id, &mask);
    CPU_OR(&packing->allowed, &packing->allowed, &mask);
    packing->cpu_count = (unsigned)CPU_COUNT(&packing->allowed);
}

/* The CPUs start at the host's, so that the processes of one job tend to choose different ones. */
static void pack(struct packing *packing, unsigned limit)
{
    CPU_ZERO(&packing->allowed);
    for (struct packed_thread *thread = threads; (thread = find_thread(thread, packing));
         thread = thread->next)
        allow_cpus_of(packing, thread);
    if (suspensions > 0 || limit >= packing->cpu_count)
        return;

    CPU_ZERO(&packing->chosen);
    size_t cpu = (size_t)sched_getcpu() - 1;
    for (unsigned i = 0; i < limit; i++) {
        cpu = next_cpu(&packing->allowed, cpu);
        CPU_SET(cpu, &packing->chosen);
    }
    for (struct packed_thread *thread = threads; (thread = find_thread(thread, packing));
         thread = thread->next)
        if (thread != &this_thread)
            confine(thread, &packing->chosen);
    packing->limit = limit;
}

/* The host holds the lock until it has packed the team, so the first check waits for that. */
static void watch(struct packing *packing)
{
    sem_post(&packing->helper_ready);
    for (;;) {
        pthread_mutex_lock(&lock);
        int64_t deadline_ns = packing->deadline_ns;
        if (monotonic_ns() >= deadline_ns)
            unpack(packing);
        unsigned limit = packing->limit;
        pthread_mutex_unlock(&lock);
        if (!limit)
            return;
        futex_wait(&packing->limit, limit, deadline_ns);
    }
}

static void watch_from_idle_team(void *packing)
{
    if (is_internal)
        watch(packing);
}

/* libgomp spins only briefly when it has more threads than the process has CPUs, and there is no
 * other way to change that at run time. This team supplies the excess, and sleeps at its barrier.
 * It is nested, so that its threads exit when it ends. */
static void start_idle_team(void *context)
{
    struct packing *packing = context;
    start_gomp_team(packing->runtime, watch_from_idle_team, packing,
                    packing->processors - packing->team + 2);
}

/* Each idle thread reserves a full OMP_STACKSIZE, and libgomp exits if it cannot create one. */
static bool has_memory_limit(void)
{
    struct rlimit space, data;
    return getrlimit(RLIMIT_AS, &space) < 0 || getrlimit(RLIMIT_DATA, &data) < 0 ||
           space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
}

static void *run_helper(void *context)
{
    struct packing *packing = context;
    is_internal = true;
    bool is_libgomp = !packing->runtime->kmp_set_blocktime;
    if (is_libgomp && packing->team <= packing->processors && !getenv("OMP_DISPLAY_AFFINITY") &&
        !has_memory_limit())
        start_gomp_team(packing->runtime, start_idle_team, packing, 1);
    else
        watch(packing);
    return NULL;
}

static bool start_helper(struct packing *packing)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    is_internal = true;
    sem_init(&packing->helper_ready, 0, 0);
    packing->has_helper = pthread_create(&packing->helper, NULL, run_helper, packing) == 0;
    is_internal = false;
    while (packing->has_helper && sem_wait(&packing->helper_ready) < 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return packing->has_helper;
}

static void unpack_under_lock(struct packing *packing)
{
    pthread_mutex_lock(&lock);
    unpack(packing);
    pthread_mutex_unlock(&lock);
}

static void join_helper(struct packing *packing)
{
    if (packing->has_helper)
        pthread_join(packing->helper, NULL);
    packing->has_helper = false;
}

static void change_limit(struct packing *packing, const struct omp_runtime *runtime, unsigned limit,
                         unsigned team)
{
    unpack_under_lock(packing);
    if (!limit)
        return;
    join_helper(packing);
    packing->runtime = runtime;
    packing->team = team;
    pthread_mutex_lock(&lock);
    if (suspensions == 0 && start_helper(packing))
        pack(packing, limit);
    pthread_mutex_unlock(&lock);
}

static void confine_this_thread(struct packing *packing)
{
    if (packing->limit && !this_thread.is_confined)
        confine(&this_thread, &packing->chosen);
}

void packing_set(struct packing *packing, const struct omp_runtime *runtime, unsigned limit,
                 unsigned team)
{
    if (limit == packing->limit && (!limit || team == packing->team))
        return;
    int error = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    change_limit(packing, runtime, limit, team);
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
}

void packing_confine_host(struct packing *packing)
{
    if (!packing->limit)
        return;
    int error = errno;
    pthread_mutex_lock(&lock);
    confine_this_thread(packing);
    pthread_mutex_unlock(&lock);
    errno = error;
}

void packing_release_host(struct packing *packing)
{
    if (!packing->limit)
        return;
    int error = errno;
    pthread_mutex_lock(&lock);
    release(&this_thread, CPU_SETSIZE);
    pthread_mutex_unlock(&lock);
    errno = error;
}

/* A thread's ID may be reused once it has exited, so it must leave the list first. */
static void remove_thread(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    unpack(&hosted);
    for (struct packed_thread *thread = threads; (thread = find_thread(thread, &hosted));
         thread = thread->next)
        thread->packing = NULL;
    struct packed_thread **link = &threads;
    while (*link && *link != &this_thread)
        link = &(*link)->next;
    if (*link)
        *link = this_thread.next;
    this_thread = (struct packed_thread){0};
    pthread_mutex_unlock(&lock);
    join_helper(&hosted);
}

static void reset_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    threads = NULL;
    suspensions = 0;
    this_thread = (struct packed_thread){0};
    hosted = (struct packing){0};
}

static void set_up(void)
{
    if (pthread_key_create(&exit_key, remove_thread) != 0 ||
        pthread_atfork(packing_suspend, packing_resume, reset_after_fork) != 0)
        fatal_error("out of memory");
}

void packing_add_thread(struct packing *packing)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (this_thread.packing == packing)
        return;
    int error = errno;
    pthread_once(&once, set_up);
    is_in_use = true;
    pthread_mutex_lock(&lock);
    if (!this_thread.id && pthread_setspecific(exit_key, &this_thread) == 0) {
        this_thread = (struct packed_thread){.next = threads, .id = gettid()};
        threads = &this_thread;
    }
    if (this_thread.id) {
        release(&this_thread, CPU_SETSIZE); /* libomp moves threads between hosts */
        this_thread.packing = packing;
        allow_cpus_of(packing, &this_thread);
        confine_this_thread(packing);
    }
    pthread_mutex_unlock(&lock);
    errno = error;
}

void packing_set_working(bool is_working)
{
    atomic_store_explicit(&this_thread.is_working, is_working, memory_order_relaxed);
}

struct packing *packing_of_host(const struct omp_runtime *runtime)
{
    if (!hosted.processors) /* now, before the program can bind this thread in a region */
        hosted.processors = (unsigned)runtime->omp_get_num_procs();
    packing_add_thread(&hosted);
    return &hosted;
}

/* How many of this thread's suspensions were counted. A process without regions takes no lock. */
static _Thread_local unsigned own_suspensions;

void packing_suspend(void)
{
    if (is_internal || !is_in_use)
        return;
    int error = errno;
    pthread_mutex_lock(&lock);
    suspensions++;
    own_suspensions++;
    for (struct packed_thread *thread = threads; thread; thread = thread->next)
        unpack(thread->packing);
    pthread_mutex_unlock(&lock);
    errno = error;
}

void packing_resume(void)
{
    if (is_internal || own_suspensions == 0)
        return;
    pthread_mutex_lock(&lock);
    suspensions -= suspensions > 0;
    own_suspensions--;
    pthread_mutex_unlock(&lock);
}
