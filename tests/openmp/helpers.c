/* Starts a team with no source location, as libomp does for the helpers of `target nowait`. */
#include <stdatomic.h>
#include <stddef.h>

void start_team(const void *location, int count, void (*body)(int *, int *),
                ...) __asm__("__kmpc_fork_call");

static atomic_int members;

static void attend(int *thread, int *number)
{
    members++;
}

int main(void)
{
    start_team(NULL, 0, attend);
    return members > 1 ? 0 : 1;
}
