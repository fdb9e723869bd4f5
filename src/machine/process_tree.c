#include "machine/process_tree.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

struct listing {
    struct thread_id *threads;
    size_t count, capacity;
    bool overflowed;
};

static void add_threads(struct listing *listing, pid_t process)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/task", process);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;

    _Alignas(struct dirent64) char entries[4096];
    for (ssize_t size; (size = getdents64(fd, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            uint64_t thread;
            at += entry->d_reclen;
            if (!parse_u64(entry->d_name, &thread))
                continue;
            if (listing->count == listing->capacity)
                listing->overflowed = true;
            else
                listing->threads[listing->count++] = (struct thread_id){process, (pid_t)thread};
        }
    }
    close(fd);
}

ssize_t process_tree_threads(pid_t root, struct thread_id *threads, size_t capacity)
{
    struct listing listing = {.threads = threads, .capacity = capacity};
    add_threads(&listing, root);

    for (size_t i = 0; i < listing.count && !listing.overflowed; i++) {
        char path[64], children[32768];
        text_format(path, sizeof path, "/proc/%d/task/%d/children", threads[i].process,
                    threads[i].thread);
        path_read_text(path, children, sizeof children);
        const char *rest = children;
        for (uint64_t child; scan_u64(&rest, &child);)
            add_threads(&listing, (pid_t)child);
    }
    return listing.overflowed ? -E2BIG : (ssize_t)listing.count;
}
