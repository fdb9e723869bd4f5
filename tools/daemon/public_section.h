/* A copy of the daemon's meters that anyone may read: no two frames are less than a second apart,
 * since faster energy readings tell what other users' code is doing (CVE-2020-8694). */
#pragma once

#include "board/board.h"

#define PUBLIC_SECTION "public"

struct public_section;

/* `board` has a single section, and must outlive the copy. */
int public_section_open(const struct prony_board *board, const char *directory,
                        struct public_section **section);
void public_section_close(struct public_section *section);

/* Call it a few times a second. */
void public_section_update(struct public_section *section);
