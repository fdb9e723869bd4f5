/* Runs generated code, as a JIT compiler does. Any number of these may follow one another:
 *
 *     name NAME     appends the code to the perf map, under this name
 *     run SECONDS   calls the code, which calls callee(), for so much CPU time
 *     say           prints the process id, and the code's start and size
 *     wait          reads standard input to its end
 *     fork          the rest is done by a child */
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Keeps a frame pointer, and calls its first argument. */
#if defined(__x86_64__)
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static double end_s;

static void callee(void)
{
    while (seconds_of(clock_ns(CLOCK_THREAD_CPUTIME_ID)) < end_s)
        for (volatile int i = 0; i < 100000;)
            i = i + 1;
}

static void append_to_map(const void *start, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "ae");
    if (!map)
        exit(EXIT_FAILURE);
    fprintf(map, "%p %zx %s\n", start, sizeof code, name);
    fclose(map);
}

int main(int argc, char **argv)
{
    char *memory = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof code);
    __builtin___clear_cache(memory, memory + sizeof code);

    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "name") == 0) {
            append_to_map(memory, argv[++i]);
        } else if (strcmp(argv[i], "run") == 0) {
            end_s = seconds_of(clock_ns(CLOCK_THREAD_CPUTIME_ID)) + strtod(argv[++i], NULL);
            ((void (*)(void (*)(void)))memory)(callee);
        } else if (strcmp(argv[i], "say") == 0) {
            dprintf(STDOUT_FILENO, "%d %p %zx\n", getpid(), (void *)memory, sizeof code);
        } else if (strcmp(argv[i], "wait") == 0) {
            while (getchar() != EOF)
                continue;
        } else if (fork() > 0) {
            wait(NULL);
            break;
        }
    }
    return EXIT_SUCCESS;
}
