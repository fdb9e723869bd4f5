#include "throttle/preload.h"

#include "base/file.h"
#include "base/text.h"
#include "process/executable.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LIBRARY "libprony-throttle.so"

static void prepend_to(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    char *list = old && *old ? text_new("%s:%s", item, old) : text_new("%s", item);
    if (setenv(variable, list, 1) < 0)
        out_of_memory();
    free(list);
}

/* Many programs close inherited descriptors, but this path stays valid. */
static char *proc_fd_path(int fd)
{
    return text_new("/proc/%d/fd/%d", getpid(), fd);
}

/* Beside the program in a build tree, or where it was installed. */
static int find_library(char **path)
{
    static const char *const folders[] = {".", INSTALLED_LIBRARY_FOLDER};
    char *home = realpath("/proc/self/exe", NULL);
    if (!home)
        return fail_errno("cannot find where prony is installed: /proc/self/exe");
    *strrchr(home, '/') = '\0';

    *path = NULL;
    for (size_t i = 0; !*path && i < LENGTH(folders); i++) {
        char *guess = text_new("%s/%s/" LIBRARY, home, folders[i]);
        *path = realpath(guess, NULL);
        free(guess);
    }
    int status =
        *path ? 0
              : fail(-ENOENT, "cannot find " LIBRARY " in %s or %s/%s; install it with prony", home,
                     home, folders[1]);
    free(home);
    return status;
}

static int preload_library(struct preload *preload)
{
    char *path;
    int status = find_library(&path);
    if (status < 0)
        return status;
    if ((preload->library_fd = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
        status = fail_errno("cannot read %s", path);
    } else {
        if (strpbrk(path, " :$")) { /* LD_PRELOAD has no way to quote these */
            free(path);
            path = proc_fd_path(preload->library_fd);
        }
        prepend_to("LD_PRELOAD", path);
        /* A program built with ASan would refuse to start behind any other library. */
        prepend_to("ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    free(path);
    return status;
}

/* Untouched pages take no memory. The seals stop the command from truncating the mapping. */
static int create_shared_table(struct preload *preload)
{
    int fd = preload->table_fd = memfd_create(SHARED_TABLE_FILE, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, sizeof(struct shared_table)) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        memory = mmap(NULL, sizeof(struct shared_table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return fail_errno("cannot make memory to share with the command");
    preload->table = memory;

    char *path = proc_fd_path(fd);
    if (setenv(SHARED_TABLE_VARIABLE, path, 1) < 0)
        out_of_memory();
    free(path);
    return 0;
}

int preload_open(struct preload *preload)
{
    *preload = (struct preload){.table_fd = -1, .library_fd = -1};
    int status = preload_library(preload);
    return status < 0 ? status : create_shared_table(preload);
}

void preload_close(struct preload *preload)
{
    if (preload->table)
        munmap(preload->table, sizeof *preload->table);
    file_close(&preload->table_fd);
    file_close(&preload->library_fd);
}

static bool is_static(const char *path)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool no_interpreter = pread(fd, &header, sizeof header, 0) == sizeof header &&
                          memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                          header.e_phentsize == sizeof segment;
    for (size_t i = 0; no_interpreter && i < header.e_phnum; i++) {
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        no_interpreter = pread(fd, &segment, sizeof segment, offset) == sizeof segment &&
                         segment.p_type != PT_INTERP;
    }
    file_close(&fd);
    return no_interpreter;
}

char *preload_obstacle(const char *program)
{
    char *path = executable_find(program), *why = NULL;
    if (path && executable_gains_privilege(path))
        why = text_new("%s ran unthrottled: it is setuid, setgid or has capabilities, and nothing "
                       "may be preloaded into such a program. Run a plain copy of it.",
                       program);
    else if (path && is_static(path))
        why =
            text_new("%s ran unthrottled: it is linked statically, so no library can intercept its "
                     "calls to the OpenMP runtime. Link it without -static.",
                     program);
    free(path);
    return why;
}
