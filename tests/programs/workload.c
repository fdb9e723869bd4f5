/* Work whose cost is known.
 *
 *     workload spin SECONDS     busy for that much CPU time
 *     workload stream SECONDS   fills memory with streaming stores
 *     workload sleep COUNT      sleeps that many times
 *     workload touch PAGES      faults that many pages in
 *     workload loop TURNS       two instructions a turn, on AArch64 and x86-64
 *     workload tree TURNS       that loop in a thread, a child and an orphan
 *
 * Several may follow one another. A last word "report" prints getrusage's switches and faults. */
#include "base/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

static void loop(double count)
{
    uint64_t turns = (uint64_t)count;
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\nb.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
    __asm__ volatile("1: dec %0\njnz 1b" : "+r"(turns) : : "cc");
#else
    while (turns-- > 0)
        __asm__ volatile("");
#endif
}

static void spin(double seconds)
{
    int64_t end_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + (int64_t)(seconds * SECOND);
    while (clock_ns(CLOCK_PROCESS_CPUTIME_ID) < end_ns)
        loop(1e6);
}

static char *map(size_t size)
{
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        exit(EXIT_FAILURE);
    return bytes;
}

static void stream(double seconds)
{
    const size_t size = 256 << 20;
    char *bytes = map(size);
    madvise(bytes, size, MADV_HUGEPAGE);
    for (int64_t end_ns = monotonic_ns() + (int64_t)(seconds * SECOND); monotonic_ns() < end_ns;) {
#ifdef __x86_64__
        for (size_t at = 0; at < size; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(bytes + at), _mm_set1_epi8(1));
#else
        memset(bytes, 1, size);
        __asm__ volatile("" : : "r"(bytes) : "memory");
#endif
    }
}

static void sleep_often(double count)
{
    for (int i = 0; i < (int)count; i++)
        usleep(100);
}

static void touch(double pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)pages * page;
    volatile char *bytes = map(size);
    madvise((void *)bytes, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        bytes[at] = 1;
}

static void *loop_in_thread(void *turns)
{
    loop(*(double *)turns);
    return NULL;
}

static void tree(double turns)
{
    int ends[2];
    pipe(ends);
    if (fork() == 0) {
        fork(); /* nobody waits for this one */
        loop(turns);
        _exit(0);
    }
    close(ends[1]);

    pthread_t thread;
    pthread_create(&thread, NULL, loop_in_thread, &turns);
    pthread_join(thread, NULL);
    char end;
    read(ends[0], &end, 1);
    wait(NULL);
    usleep(50000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(double amount);
    } kinds[] = {{"spin", spin},   {"stream", stream}, {"sleep", sleep_often},
                 {"touch", touch}, {"loop", loop},     {"tree", tree}};

    for (int word = 1; word + 1 < argc; word += 2)
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            if (strcmp(argv[word], kinds[i].name) == 0)
                kinds[i].run(strtod(argv[word + 1], NULL));

    struct rusage usage;
    if (strcmp(argv[argc - 1], "report") == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        printf("%ld %ld\n", usage.ru_nvcsw + usage.ru_nivcsw, usage.ru_minflt + usage.ru_majflt);
    return EXIT_SUCCESS;
}
