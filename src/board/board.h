/* What the rest of Prony needs of a board, beyond the public calls. */
#pragma once

#include "board/meter.h"
#include "board/section_writer.h"

/* A board of just this writer's section, and of any that are added. They must outlive it. */
int board_open_writer(const struct section_writer *writer, struct prony_board **board);
int board_add_writer(struct prony_board *board, const struct section_writer *writer);

/* NULL past the last. */
const struct section *board_section(const struct prony_board *board, size_t index);

size_t board_meter_count(const struct prony_board *board);
