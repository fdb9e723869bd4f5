#include "daemon/daemon.h"

#include "base/file.h"
#include "board/board.h"
#include "board/directory.h"
#include "util/alloc.h"

#include <grp.h>
#include <stdlib.h>
#include <unistd.h>

#define PUBLIC_UPDATE_INTERVAL (250 * MILLISECOND)

static int choose_directory(struct daemon *daemon)
{
    if ((daemon->directory = board_named(NULL)))
        return 0;
    if (!sysroot_is_live())
        return fail(-EINVAL, "another machine's meters need a board of their own: add --board DIR");
    if (geteuid() == 0) {
        daemon->directory = SYSTEM_BOARD;
        return 0;
    }
    daemon->directory = daemon->own_directory;
    return user_directory(daemon->own_directory, sizeof daemon->own_directory, true);
}

static struct section_location choose_location(struct daemon *daemon)
{
    struct section_location place = {
        .directory = daemon->directory, .name = "daemon", .mode = 0600};
    const struct group *group = getgrnam(DAEMON_GROUP);
    if (!group) {
        daemon->access = geteuid() == 0 ? ACCESS_GROUP_MISSING : ACCESS_OWNER;
    } else if (daemon->directory != daemon->own_directory &&
               (geteuid() == 0 || getegid() == group->gr_gid || group_member(group->gr_gid))) {
        daemon->access = ACCESS_GROUP;
        place.mode = 0640;
        place.group = group->gr_gid;
    }
    return place;
}

static int open_sampler(struct daemon *daemon, const struct daemon_request *request)
{
    struct sampler_options options = {
        .interval_ns = request->interval_ns,
        .sources = request->sources,
        .place = choose_location(daemon),
        .is_daemon = true,
    };
    int status = sampler_open(&daemon->machine, &options, &daemon->sampler);
    if (status == -EBUSY)
        return fail(status, "another daemon is already running on the board %s", daemon->directory);
    if (status < 0 || board_meter_count(sampler_board(daemon->sampler)) > 0)
        return status;

    char reason[ERROR_TEXT_SIZE];
    const char *const *globs = request->sources.globs;
    const char *glob = globs && *globs ? *globs : "*";
    sampler_explain(daemon->sampler, glob, reason, sizeof reason);
    return fail(-ENOENT, "nothing to publish: %s: %s", glob, reason);
}

static int set_up_public_section(struct daemon *daemon, bool wanted)
{
    if (wanted)
        return public_section_open(sampler_board(daemon->sampler), daemon->directory,
                                   &daemon->public_section);
    /* Remove a section left by a crash. No other daemon is writing it, since this one holds the
     * board. */
    char *path = text_new("%s/" PUBLIC_SECTION SECTION_SUFFIX, daemon->directory);
    unlink(path);
    free(path);
    return 0;
}

int daemon_start(struct daemon *daemon, const struct daemon_request *request)
{
    *daemon = (struct daemon){0};
    int status = signal_queue_open(&daemon->stops, stop_signals());
    if (status < 0)
        return status;

    umask(S_IWGRP | S_IWOTH); /* readers must be able to enter a board that we create */
    if ((status = choose_directory(daemon)) < 0 || (status = machine_open(&daemon->machine)) < 0 ||
        (status = open_sampler(daemon, request)) < 0 ||
        (status = set_up_public_section(daemon, request->is_public)) < 0 ||
        (status = drop_privileges(daemon->sampler, &daemon->machine)) < 0 ||
        (status = sampler_start(daemon->sampler)) < 0)
        daemon_stop(daemon);
    else
        public_section_update(&daemon->public_section);
    return status;
}

void daemon_serve(struct daemon *daemon)
{
    int64_t period_ns = daemon->public_section.writer ? PUBLIC_UPDATE_INTERVAL : LONGEST_INTERVAL;
    while (!signal_queue_wait(&daemon->stops, monotonic_ns() + period_ns))
        public_section_update(&daemon->public_section);
}

void daemon_stop(struct daemon *daemon)
{
    public_section_close(&daemon->public_section);
    sampler_close(daemon->sampler);
    machine_close(&daemon->machine);
    signal_queue_close(&daemon->stops);
}
