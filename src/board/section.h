/* One writer's file, mapped and checked. */
#pragma once

#include "board/ring.h"

#include <limits.h>
#include <sys/stat.h>

struct section {
    struct section_header *header;
    size_t size;
    int fd; /* -1 for a section of this process, which its writer unmaps */
    dev_t device;
    ino_t inode;
    char name[NAME_MAX + 1];
    bool dead; /* as of the last section_check_writer() */

    /* The descriptions, copied before they were checked: the file may still change. */
    struct section_header *copy;
    const struct ring_record *rings;
    const struct meter_record *meters;
};

/* The error does not name the file; the caller does. */
int section_open(int directory_fd, const struct stat *directory, const char *name,
                 struct section **section);
int section_adopt(struct section_header *header, struct section **section);
void section_close(struct section *section);

/* Checks whether the writer is still running. True if the answer has changed. */
bool section_check_writer(struct section *section);
