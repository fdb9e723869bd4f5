#include "packing.h"

#include "base/futex.h"
#include "base/thread.h"
#include "thread_mask.h"

#include <stdlib.h>
#include <sys/resource.h>

struct packed_thread {
    struct packed_thread *next;
    struct packing *_Atomic packing;
    struct thread_mask mask; /* its ID is 0 until it is in the list */
    atomic_bool is_working;
    atomic_bool is_spread; /* it is confined to one CPU, though its team is not packed */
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

/* The set must not be empty. */
static size_t next_cpu(const cpu_set_t *set, size_t cpu)
{
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, set));
    return cpu;
}

static void release(struct packed_thread *thread)
{
    mask_restore(&thread->mask);
    thread->is_spread = false;
}

/* Each thread is first moved to a CPU of its own, since the kernel would take some milliseconds to
 * spread the team. A sleeping thread moves only if it `stays` bound until it wakes. */
static void spread(struct packing *packing, bool stays)
{
    size_t cpu = (size_t)sched_getcpu();
    for (struct packed_thread *thread = threads; (thread = find_thread(thread, packing));
         thread = thread->next) {
        bool has_moved = thread != &this_thread &&
                         mask_move_to(&thread->mask, cpu = next_cpu(&packing->allowed, cpu));
        if (has_moved && stays)
            thread->is_spread = true;
        else
            release(thread);
    }
    packing->limit = 0;
    futex_wake(&packing->limit);
}

static void unpack(struct packing *packing)
{
    if (packing && packing->limit)
        spread(packing, false);
}

static void allow_cpus_of(struct packing *packing, const struct packed_thread *thread)
{
    cpu_set_t mask;
    mask_read(&thread->mask, &mask);
    CPU_OR(&packing->allowed, &packing->allowed, &mask);
    packing->cpu_count = (unsigned)CPU_COUNT(&packing->allowed);
}

/* The CPUs start at the host's, so that the processes of one job tend to choose different ones. */
static void pack(struct packing *packing, unsigned limit)
{
    CPU_ZERO(&packing->allowed);
    for (struct packed_thread *thread = threads; (thread = find_thread(thread, packing));
         thread = thread->next) {
        release(thread);
        allow_cpus_of(packing, thread);
    }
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
            mask_confine(&thread->mask, &packing->chosen);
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

bool start_internal_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    is_internal = true;
    bool has_started = thread_start(thread, 0, run, argument) == 0;
    is_internal = false;
    return has_started;
}

static bool start_helper(struct packing *packing)
{
    sem_init(&packing->helper_ready, 0, 0);
    packing->has_helper = start_internal_thread(&packing->helper, run_helper, packing);
    while (packing->has_helper && sem_wait(&packing->helper_ready) < 0)
        continue;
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
    if (packing->limit && !this_thread.mask.is_confined)
        mask_confine(&this_thread.mask, &packing->chosen);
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

/* libgomp's threads sleep readily until the helper has gone, and each could then be woken on
 * another's CPU. The host holds on to its own while it waits for that. */
void packing_spread(struct packing *packing)
{
    int error = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    cpu_set_t here = {0};
    CPU_SET((size_t)sched_getcpu(), &here);
    pthread_mutex_lock(&lock);
    if (packing->limit)
        spread(packing, true);
    mask_confine(&this_thread.mask, &here);
    pthread_mutex_unlock(&lock);

    join_helper(packing);
    pthread_mutex_lock(&lock);
    release(&this_thread);
    pthread_mutex_unlock(&lock);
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
    release(&this_thread);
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
         thread = thread->next) {
        release(thread);
        thread->packing = NULL;
    }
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
    if (this_thread.packing == packing && !this_thread.is_spread)
        return;
    int error = errno;
    pthread_once(&once, set_up);
    is_in_use = true;
    pthread_mutex_lock(&lock);
    if (!this_thread.mask.id && pthread_setspecific(exit_key, &this_thread) == 0) {
        this_thread = (struct packed_thread){.next = threads, .mask.id = gettid()};
        threads = &this_thread;
    }
    if (this_thread.mask.id) {
        release(&this_thread); /* libomp moves threads between hosts */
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

void packing_visit_working_threads(const struct packing *packing,
                                   void (*visit)(void *context, pid_t id), void *context)
{
    pthread_mutex_lock(&lock);
    for (struct packed_thread *thread = threads; (thread = find_thread(thread, packing));
         thread = thread->next)
        if (thread->is_working)
            visit(context, thread->mask.id);
    pthread_mutex_unlock(&lock);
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
    for (struct packed_thread *thread = threads; thread; thread = thread->next) {
        unpack(thread->packing);
        release(thread);
    }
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
