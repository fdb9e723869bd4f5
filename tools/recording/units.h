/* Units as other programs spell them, in a column's name or after a number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Power is converted to W, energy to J and frequency to MHz. Other units keep their size. */
struct parsed_unit {
    char name[16]; /* empty for none */
    double factor; /* converts a number in the file to that unit */
};

/* "kW", "Watts", "MHZ", "°C", "MiB". False where the text is no known unit. */
bool unit_parse(const char *text, struct parsed_unit *unit);

/* The same, but any other short text becomes a unit as it stands. */
struct parsed_unit unit_from_text(const char *text);

/* The unit of "Power (kW)", "power [W]", "Load/W", "energy_uj" or "Power in watts". */
struct parsed_unit unit_of_column(const char *name);

/* Seconds in the unit of a time column, such as "t (ms)"; 0 where the name has none. */
double seconds_in_unit_of(const char *name);

/* Whether any of the blank-separated `words` is a word of the name, in any case. Digits,
 * punctuation and a capital after a small letter all divide words. */
bool name_has_word(const char *name, const char *words);
bool name_has_only(const char *name, const char *words);
