/* How each quantity looks: its name, number, colour and bar. */
#pragma once

#include "top/scene.h"

const char *dial_name(enum dial dial);
const char *dial_unit(enum dial dial);

/* With a ~ before an estimate, and "-" where it is unknown. */
struct amount dial_number(const struct trace *trace, enum dial dial);

enum ink dial_ink(const struct part *part, enum dial dial, double value);

/* The values of the shortest and the tallest bar, which parts of one kind share. */
struct range {
    double low, high;
};

struct range dial_range(const struct parts *parts, enum scope_kind kind, enum dial dial);

/* Draws nothing for an unknown value. `ink` is the value's, and shows only if it warns. */
void draw_bar(int row, int column, enum ink ink, double value, struct range range);

/* The latest turn is at the right, and a turn with no value is blank. */
void draw_history(const struct parts *parts, const struct part *part, enum dial dial, int row,
                  int column, int width);
