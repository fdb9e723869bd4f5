#pragma once

#include <prony/board.h>

/* Publishes app.NAME.m0, m1 and so on in the scratch directory, all of one kind. */
struct prony_writer *publish(const char *name, int meters, enum prony_kind kind, int64_t period_ns);

/* Sets meter i to (i + 1) * value, and commits. */
void commit_multiples(struct prony_writer *writer, int meters, double value);

struct prony_board *open_scratch_board(void);
const struct prony_meter *meter_named(const struct prony_board *board, const char *name);
