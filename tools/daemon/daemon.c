#include "daemon/daemon.h"

#include "base/array.h"
#include "base/file.h"
#include "board/board.h"
#include "board/directory.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <grp.h>
#include <stdlib.h>
#include <unistd.h>

#define DAEMON_SECTION "daemon"
#define PUBLIC_SECTION "public"

#define PUBLIC_UPDATE_INTERVAL (250 * MILLISECOND)

/* Between looks at the board's directory and the list of devices. */
#define CHECK_INTERVAL (2 * SECOND)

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
        .directory = daemon->directory, .name = DAEMON_SECTION, .mode = 0600};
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

static struct sampler_options sampler_options_of(const struct daemon *daemon)
{
    return (struct sampler_options){
        .interval_ns = daemon->request.interval_ns,
        .sources = daemon->request.sources,
        .is_daemon = true,
    };
}

static int open_sampler(struct daemon *daemon)
{
    struct sampler_options options = sampler_options_of(daemon);
    options.place = daemon->place;
    int status = sampler_open(&daemon->machine, &options, &daemon->sampler);
    if (status == -EBUSY)
        return fail(status, "another daemon is already running on the board %s", daemon->directory);
    if (status < 0 || board_meter_count(sampler_board(daemon->sampler)) > 0)
        return status;

    char reason[ERROR_TEXT_SIZE];
    const char *const *globs = options.sources.globs;
    const char *glob = globs && *globs ? *globs : "*";
    sampler_explain(daemon->sampler, glob, reason, sizeof reason);
    return fail(-ENOENT, "nothing to publish: %s: %s", glob, reason);
}

static char *section_path(const struct daemon *daemon, const char *name)
{
    return text_new("%s/%s" SECTION_SUFFIX, daemon->directory, name);
}

/* 0 if there is no such file. */
static ino_t section_inode(const struct daemon *daemon, const char *name)
{
    char *path = section_path(daemon, name);
    struct stat file;
    ino_t inode = stat(path, &file) == 0 ? file.st_ino : 0;
    free(path);
    return inode;
}

/* For one that a crash left. No other daemon is writing it, since this one holds the board. */
static void remove_section(const struct daemon *daemon, const char *name)
{
    char *path = section_path(daemon, name);
    unlink(path);
    free(path);
}

static int open_public_sections(struct daemon *daemon)
{
    static const char *const names[] = {PUBLIC_SECTION, PUBLIC_SECTION GPU_SECTION_SUFFIX};
    const struct prony_board *board = sampler_board(daemon->sampler);
    int status = 0;
    for (size_t i = 0; status == 0 && i < LENGTH(names); i++) {
        const struct section *original = board_section(board, i);
        if (daemon->request.is_public && original)
            status = public_section_open(board, original, daemon->directory, names[i],
                                         &daemon->public_sections[i]);
        else
            remove_section(daemon, names[i]);
    }
    return status;
}

static void update_public_sections(struct daemon *daemon)
{
    for (size_t i = 0; i < LENGTH(daemon->public_sections); i++)
        public_section_update(&daemon->public_sections[i]);
}

static int open_sections(struct daemon *daemon)
{
    int status;
    if ((status = machine_open(&daemon->machine)) < 0 || (status = open_sampler(daemon)) < 0)
        return status;
    daemon->inode = section_inode(daemon, daemon->place.name);
    if (!board_section(sampler_board(daemon->sampler), 1))
        remove_section(daemon, DAEMON_SECTION GPU_SECTION_SUFFIX);
    return open_public_sections(daemon);
}

static void close_sections(struct daemon *daemon)
{
    for (size_t i = 0; i < LENGTH(daemon->public_sections); i++) {
        public_section_close(&daemon->public_sections[i]);
        daemon->public_sections[i] = (struct public_section){0};
    }
    sampler_close(daemon->sampler);
    daemon->sampler = NULL;
    machine_close(&daemon->machine);
}

/* Without CAP_CHOWN, root can give a later section only to a group that it belongs to. */
static int join_group(const struct daemon *daemon)
{
    if (daemon->access == ACCESS_GROUP && geteuid() == 0 &&
        initgroups("root", daemon->place.group) < 0 && errno != EPERM)
        return fail_errno("cannot join the group " DAEMON_GROUP);
    return 0;
}

int daemon_start(struct daemon *daemon, const struct daemon_request *request)
{
    *daemon = (struct daemon){.request = *request, .hardware = hardware_watch_start()};
    int status = signal_queue_open(&daemon->stops, stop_signals());
    if (status < 0)
        return status;

    umask(S_IWGRP | S_IWOTH); /* readers must be able to enter a board that we create */
    if ((status = choose_directory(daemon)) == 0)
        daemon->place = choose_location(daemon);
    if (status < 0 || (status = open_sections(daemon)) < 0 || (status = join_group(daemon)) < 0 ||
        (status = drop_privileges(daemon)) < 0 || (status = sampler_start(daemon->sampler)) < 0)
        daemon_stop(daemon);
    else
        update_public_sections(daemon);
    return status;
}

static bool improves_on(const struct prony_board *trial, const struct prony_board *current)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(trial, i)); i++) {
        const struct prony_meter *old = prony_board_find(current, meter->record.name);
        if (!old || meter->record.quality < old->record.quality)
            return true;
    }
    return false;
}

/* Publishing anew leaves a gap in every counter, which a device of no use to us is not worth. */
static bool has_new_meters(const struct daemon *daemon)
{
    struct machine machine;
    struct sampler *trial = NULL;
    struct sampler_options options = sampler_options_of(daemon);
    bool found = machine_open(&machine) == 0 && sampler_open(&machine, &options, &trial) == 0 &&
                 improves_on(sampler_board(trial), sampler_board(daemon->sampler));
    sampler_close(trial);
    machine_close(&machine);
    return found;
}

static const char *reason_to_republish(struct daemon *daemon)
{
    if (!daemon->inode || section_inode(daemon, daemon->place.name) != daemon->inode ||
        (daemon->request.is_public && !section_inode(daemon, PUBLIC_SECTION)))
        return "its files were removed from the board";
    if (hardware_has_changed(&daemon->hardware) && has_new_meters(daemon))
        return "a CPU or a sensor has appeared";
    return NULL;
}

static int republish(struct daemon *daemon, const char *reason)
{
    close_sections(daemon);
    int status;
    if ((status = choose_directory(daemon)) < 0 || (status = open_sections(daemon)) < 0 ||
        (status = sampler_start(daemon->sampler)) < 0)
        return fail(status, "%s, and it cannot publish again: %s", reason, error_text());
    notice("%s; now publishing %zu meters", reason,
           board_meter_count(sampler_board(daemon->sampler)));
    return 0;
}

int daemon_serve(struct daemon *daemon)
{
    int64_t period_ns = daemon->request.is_public ? PUBLIC_UPDATE_INTERVAL : CHECK_INTERVAL;
    int64_t check_ns = monotonic_ns() + CHECK_INTERVAL;
    int status = 0;
    while (status == 0 && !signal_queue_wait(&daemon->stops, monotonic_ns() + period_ns)) {
        update_public_sections(daemon);
        if (monotonic_ns() < check_ns)
            continue;
        check_ns = monotonic_ns() + CHECK_INTERVAL;
        const char *reason = reason_to_republish(daemon);
        status = reason ? republish(daemon, reason) : 0;
    }
    return status;
}

void daemon_stop(struct daemon *daemon)
{
    close_sections(daemon);
    signal_queue_close(&daemon->stops);
}
