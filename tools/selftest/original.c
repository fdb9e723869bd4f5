#include "selftest/original.h"

#include "base/clock.h"
#include "base/error.h"
#include "load/xorshift.h"
#include "util/alloc.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <zstd.h>

enum { TEXT_BYTES = 8 << 20, BLOCK_BYTES = 256 << 10, LEVEL = 6 };

#define WARM_UP (300 * MILLISECOND)

static void sleep_ns(int64_t ns)
{
    struct timespec time = timespec_of(ns);
    nanosleep(&time, NULL);
}

/* Imitates a server: each request maps fresh pages, computes, and is followed by a pause. */
static void *compress_blocks(void *text)
{
    ZSTD_CCtx *context = must(ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(BLOCK_BYTES);
    for (size_t offset = 0;; offset = (offset + BLOCK_BYTES) % TEXT_BYTES) {
        int64_t start_ns = monotonic_ns();
        void *packed = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (packed == MAP_FAILED)
            _exit(EXIT_FAILURE);
        ZSTD_compressCCtx(context, packed, room, (char *)text + offset, BLOCK_BYTES, LEVEL);
        munmap(packed, room);
        sleep_ns((monotonic_ns() - start_ns) / 2);
    }
    return NULL;
}

static _Noreturn void run_workload(size_t threads)
{
    static const char letters[16] = "eeettaaoinsrh  \n";
    char *text = must(malloc(TEXT_BYTES));
    uint64_t state = XORSHIFT_SEED;
    for (size_t i = 0; i < TEXT_BYTES; i++)
        text[i] = letters[xorshift64(&state) % sizeof letters];

    pthread_t thread;
    while (--threads > 0 && pthread_create(&thread, NULL, compress_blocks, text) == 0)
        continue;
    compress_blocks(text);
    _exit(EXIT_FAILURE);
}

pid_t workload_start(size_t threads)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return fail_errno("cannot start a workload");
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
            _exit(EXIT_FAILURE);
        run_workload(threads);
    }
    sleep_ns(WARM_UP);
    return pid;
}
