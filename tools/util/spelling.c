#include "util/spelling.h"

#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_WORD = 40, SHORTEST_ABBREVIATION = 3 };

static bool is_same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A slip adds, drops or changes a letter, or swaps two neighbours. */
static size_t slips_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t slips = i + j;
            if (i > 0 && j > 0)
                slips = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + !is_same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && is_same(a[i - 1], b[j - 2]) && is_same(a[i - 2], b[j - 1]))
                slips = least(slips, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)slips;
        }
    }
    return cost[a_length][b_length];
}

void guess_consider(struct guess *guess, const char *word)
{
    size_t length = strlen(word), shared = least(length, guess->length);
    if (length > LONGEST_WORD || guess->length > LONGEST_WORD)
        return;
    size_t slips = slips_between(guess->typed, guess->length, word, length);
    bool abbreviates =
        shared >= SHORTEST_ABBREVIATION && strncasecmp(guess->typed, word, shared) == 0;
    bool near = abbreviates || slips <= (guess->length < 6 ? 1 : 2);
    if (near && (!guess->best || slips < guess->slips)) {
        guess->best = word;
        guess->slips = slips;
    }
}

struct hint guess_hint(const struct guess *guess, const char *prefix)
{
    struct hint hint = {""};
    if (guess->best)
        text_format(hint.text, sizeof hint.text, "; did you mean '%s%s'?", prefix, guess->best);
    return hint;
}
