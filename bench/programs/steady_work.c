/* steady_work triad|memset|read|chase|registers KIB: works until it is ended, and writes a byte to
 * standard output for each piece of work. It shares no code with the triggers. */
#include "base/array.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, PIECE = 1 << 17, LOADS = 8192, PER_LINE = 8 };

static uint64_t *words;
static size_t count, at;

static void next_piece(size_t limit)
{
    at = at + 2 * PIECE <= limit ? at + PIECE : 0;
}

static void triad(void)
{
    double *a = (double *)words + at, *b = a + count / 3, *c = b + count / 3;
    for (size_t i = 0; i < PIECE; i++)
        a[i] = b[i] + 3 * c[i];
    next_piece(count / 3);
}

static void fill(void)
{
    memset(words + at, 1, PIECE * sizeof *words);
    next_piece(count);
}

static void scan(void)
{
    for (size_t i = 0; i < PIECE; i += PER_LINE)
        (void)((volatile uint64_t *)words)[at + i];
    next_piece(count);
}

static void chase(void)
{
    for (size_t i = 0; i < LOADS; i++)
        at = words[at];
}

static void registers(void)
{
    for (size_t i = 0; i < PIECE; i++)
        at = at * 6364136223846793005 + (at >> 29) + 1;
}

/* Sattolo's shuffle leaves a single cycle. */
static void link_lines(void)
{
    for (size_t i = 0; i < count; i += PER_LINE)
        words[i] = i;
    for (size_t line = count / PER_LINE; line-- > 1;) {
        uint64_t *other = &words[(size_t)lrand48() % line * PER_LINE], next = *other;
        *other = words[line * PER_LINE];
        words[line * PER_LINE] = next;
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*piece)(void);
    } kinds[] = {
        {"triad", triad}, {"memset", fill},         {"read", scan},
        {"chase", chase}, {"registers", registers},
    };
    uint64_t kib;
    void (*piece)(void) = NULL;
    for (size_t i = 0; argc == 3 && i < LENGTH(kinds); i++)
        piece = strcmp(argv[1], kinds[i].name) == 0 ? kinds[i].piece : piece;
    if (!piece || !parse_u64(argv[2], &kib))
        return 2;

    size_t bytes = ((kib << 10) + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    count = (kib << 10) / sizeof *words;
    if (!(words = aligned_alloc(HUGE_PAGE, bytes)))
        return 1;
    madvise(words, bytes, MADV_HUGEPAGE);
    for (size_t i = 0; i < count; i++) /* pages that differ, which a host cannot merge */
        ((double *)words)[i] = (double)i;
    if (piece == chase)
        link_lines();
    do
        piece();
    while (write(STDOUT_FILENO, "", 1) == 1);
    return 0;
}
