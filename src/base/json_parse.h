/* JSON from a user, which may take a hundred times its size once it is parsed. */
#pragma once

#include <jansson.h>

enum { MAX_JSON_VALUES = 4000000 };

/* Refuses a key that repeats, and more than MAX_JSON_VALUES. The error quotes a mistake. */
int json_parse(const char *text, size_t size, size_t flags, json_t **document);
