/* A board's location, and the ownership checks that decide which files a reader trusts. */
#pragma once

#include "board/format.h"

#include <stdbool.h>
#include <sys/stat.h>

#define SYSTEM_BOARD "/run/prony"

/* Names a board for the whole process, ahead of $PRONY_BOARD. The string is not copied. */
void board_choose(const char *directory);

/* `directory`, or else the chosen one or $PRONY_BOARD; NULL where nothing names one. */
const char *board_named(const char *directory);

/* Opens a board's directory if only its owner can write to it. Gives the descriptor. */
int board_directory_open(const char *path, struct stat *status);

/* Checks a section's owner and mode against the directory that holds it. */
int section_check_trust(const struct stat *section, const struct stat *directory);

/* Empty if the kernel provides none. */
void read_boot_id(char id[BOOT_ID_SIZE]);
