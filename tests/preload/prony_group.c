/* Makes the group 'prony' exist, with the id in PRONY_TEST_GID; or not, where that is unset. */
#include <grp.h>
#include <stdlib.h>
#include <string.h>

struct group *getgrnam(const char *name)
{
    static struct group group = {.gr_name = "prony"};
    const char *id = getenv("PRONY_TEST_GID");
    if (!id || strcmp(name, group.gr_name) != 0)
        return NULL;
    group.gr_gid = (gid_t)strtoul(id, NULL, 10);
    return &group;
}
