/* Plays the scenes that its arguments name. As a library, it plays them for load_late.py. */
#include "timed_regions.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define EXPECT(truth) ((truth) ? (void)0 : (fprintf(stderr, "not so: " #truth "\n"), exit(1)))

static void memory_phase(struct work *work)
{
#pragma omp parallel for
    for (long i = 0; i < ITEMS; i++)
        contended_work(work, i);
}

static void compute_phase(struct work *work)
{
#pragma omp parallel for
    for (long i = 0; i < ITEMS; i++) {
        if (i == 0) {
            work->team = omp_get_num_threads();
            usleep(work->team == omp_get_max_threads() ? 4100 : 100000);
        }
        work->sum += i;
    }
}

static void fifth_slower(struct work *work)
{
#pragma omp parallel for
    for (long i = 0; i < ITEMS; i++) {
        if (i == 0)
            usleep((work->team = omp_get_num_threads()) > 1 ? 8000 : 9600);
        work->sum += i;
    }
}

static void with_three(struct work *work)
{
#pragma omp parallel for num_threads(3)
    for (long i = 0; i < ITEMS; i++)
        contended_work(work, i);
}

static void not_parallel(struct work *work)
{
#pragma omp parallel for if (getpid() == 0)
    for (long i = 0; i < ITEMS; i++)
        contended_work(work, i);
}

static _Atomic int inner_team;

static void nesting(struct work *work)
{
#pragma omp parallel for
    for (long i = 0; i < ITEMS; i++) {
        contended_work(work, i);
        if (i % 16 == 0) {
#pragma omp parallel
            EXPECT(omp_get_num_threads() == inner_team);
        }
    }
}

static void cut(void)
{
    until_cut_to(omp_get_max_threads() - 1, memory_phase);
}

static void costly(void)
{
    until_cut_to(1, fifth_slower);
}

static void both_phases(struct work *work)
{
    static int tried;
    tried += team_of(compute_phase) < omp_get_max_threads();
    memory_phase(work);
    work->team = tried ? work->team : omp_get_max_threads();
}

static void phases(void)
{
    until_cut_to(1, both_phases);
    for (int streak = 0; streak < 4;)
        streak = team_of(compute_phase) == omp_get_max_threads() ? streak + 1 : 0;
}

static void among_clauses(struct work *work)
{
    EXPECT(team_of(with_three) == 3);
    EXPECT(team_of(not_parallel) == 1);
    memory_phase(work);
}

static void clauses(void)
{
    until_cut_to(omp_get_max_threads() - 1, among_clauses);
}

/* For twice as many calls as a cut takes. */
static void whole(void)
{
    for (int i = 0; i < 60; i++)
        EXPECT(team_of(memory_phase) == omp_get_max_threads());
}

static void once(void)
{
    EXPECT(team_of(memory_phase) == omp_get_max_threads());
}

static void forbid(void)
{
    omp_set_dynamic(1);
    EXPECT(omp_get_dynamic());
    omp_set_dynamic(0);
    EXPECT(!omp_get_dynamic());
}

static void nested(void)
{
    inner_team = omp_get_max_active_levels() > 1 ? omp_get_max_threads() : 1;
    until_cut_to(1, nesting);
}

static void *host(void *unused)
{
    cut();
    return unused;
}

static void hosts(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, host, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

/* libgomp's workers do not survive a fork, so its child starts regions on a new thread. */
static void forked(void)
{
    int status;
    if (fork() == 0) {
        hosts();
        _exit(0);
    }
    EXPECT(wait(&status) > 0 && status == 0);
}

/* Says that it has come this far, and runs until it has all its threads for good. */
static void restored(void)
{
    puts("waiting");
    fflush(stdout);
    for (int streak = 0; streak < 10;)
        streak = team_of(memory_phase) == omp_get_max_threads() ? streak + 1 : 0;
    puts("restored");
}

static void crash(void)
{
    kill(getpid(), SIGKILL);
}

void play(const char *name);
void play(const char *name)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"cut", cut},     {"costly", costly}, {"phases", phases}, {"clauses", clauses},
        {"whole", whole}, {"once", once},     {"forbid", forbid}, {"nested", nested},
        {"hosts", hosts}, {"fork", forked},   {"crash", crash},   {"restored", restored},
    };
    size_t i = 0;
    while (strcmp(name, scenes[i].name) != 0)
        EXPECT(++i < sizeof scenes / sizeof *scenes);
    scenes[i].play();
}

/* Under dlopen, this runs with the loader's lock held. */
__attribute__((constructor)) static void on_loading(void)
{
    inner_team = 1;
    if (getenv("NEST_ON_LOADING")) {
        alarm(TIMEOUT_S);
        team_of(nesting);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        play(argv[i]);
    return 0;
}
