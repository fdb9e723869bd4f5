/* An empty file beside the one that it will replace, with that one's mode. A symbolic link to the
 * file stays a link. */
#pragma once

struct draft {
    char *path, *target;
    int fd;
};

/* Close it even after a failure. */
int draft_open(struct draft *draft, const char *path);

/* Puts it in the file's place. Gives zero or a negative errno, and leaves no message. */
int draft_commit(struct draft *draft);

/* Removes it, unless it was committed. */
void draft_close(struct draft *draft);

/* Whether a draft could be made, to find out before the work. */
int draft_check(const char *path);
