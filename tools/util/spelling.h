/* What a user may have meant by a word that we do not know. */
#pragma once

#include <stddef.h>

/* Set `typed` and `length`, and zero the rest. */
struct suggestion {
    const char *typed;
    size_t length;
    const char *best; /* NULL until some word has come near */
    size_t distance;  /* from `typed` to `best` */
};

/* Keeps the word if it is the nearest so far. It must outlive the suggestion. */
void suggestion_consider(struct suggestion *suggestion, const char *word);

struct suggestion_text {
    char text[96];
};

/* "; did you mean '--json'?" for the prefix "--", to end an error with. Empty with no suggestion.
 */
struct suggestion_text format_suggestion(const struct suggestion *suggestion, const char *prefix);
