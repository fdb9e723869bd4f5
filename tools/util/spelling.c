#include "util/spelling.h"

#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { LONGEST_WORD = 40, SHORTEST_ABBREVIATION = 3 };

static bool is_same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Damerau-Levenshtein: an edit adds, drops or changes a letter, or swaps two neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t distance = i + j;
            if (i > 0 && j > 0) {
                size_t change = cost[i - 1][j - 1] + !is_same(a[i - 1], b[j - 1]);
                distance = MIN(change, MIN(cost[i - 1][j], cost[i][j - 1]) + 1u);
            }
            if (i > 1 && j > 1 && is_same(a[i - 1], b[j - 2]) && is_same(a[i - 2], b[j - 1]))
                distance = MIN(distance, cost[i - 2][j - 2] + 1u);
            cost[i][j] = (uint8_t)distance;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *word)
{
    size_t length = strlen(word), shared = MIN(length, suggestion->length);
    if (length > LONGEST_WORD || suggestion->length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->typed, suggestion->length, word, length);
    bool abbreviates =
        shared >= SHORTEST_ABBREVIATION && strncasecmp(suggestion->typed, word, shared) == 0;
    bool near = abbreviates || distance <= (suggestion->length < 6 ? 1 : 2);
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}

struct suggestion_text format_suggestion(const struct suggestion *suggestion, const char *prefix)
{
    struct suggestion_text result = {""};
    if (suggestion->best)
        text_format(result.text, sizeof result.text, "; did you mean '%s%s'?", prefix,
                    suggestion->best);
    return result;
}
