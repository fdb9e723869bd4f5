/* What a user may have meant by a word that we do not know. */
#pragma once

#include <stddef.h>

/* Set `typed` and `length`, and zero the rest. */
struct guess {
    const char *typed;
    size_t length;
    const char *best; /* NULL until some word has come near */
    size_t slips;     /* from `typed` to `best` */
};

/* Keeps the word if it is the nearest so far. It must outlive the guess. */
void guess_consider(struct guess *guess, const char *word);

struct hint {
    char text[96];
};

/* "; did you mean '--json'?" for the prefix "--", to end an error with. Empty with no guess. */
struct hint guess_hint(const struct guess *guess, const char *prefix);
