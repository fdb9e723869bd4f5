#include "capture/capture.h"

#include "base/text.h"
#include "capture/manifest.h"
#include "machine/cgroup.h"
#include "machine/hwmon.h"
#include "machine/msr.h"
#include "machine/msr_table.h"
#include "machine/thermal.h"
#include "output/output.h"
#include "util/alloc.h"
#include "util/libarchive.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Twice the /proc/cpuinfo of the largest machine that Linux runs on. */
enum { TEXT_SIZE = 64 << 20, READABLE = AE_IFREG | 0644, FORBIDDEN = AE_IFREG };

struct capture {
    struct archive *archive;
    int status; /* of the first write that failed */
    struct capture_summary *summary;
    char *text; /* of the file at hand */
};

/* `text` is a file's content or a link's target. Entries name no owner, and directories need none.
 */
static void add_entry(struct capture *capture, const char *path, const char *text, mode_t mode)
{
    size_t size = S_ISLNK(mode) ? 0 : strlen(text);
    struct archive_entry *entry = must(la.archive_entry_new());
    la.archive_entry_set_pathname(entry, path + strspn(path, "/"));
    la.archive_entry_set_symlink(entry, S_ISLNK(mode) ? text : NULL);
    la.archive_entry_set_mode(entry, mode);
    la.archive_entry_set_size(entry, (la_int64_t)size);
    la.archive_entry_set_mtime(entry, time(NULL), 0);
    if (capture->status == 0 && (la.archive_write_header(capture->archive, entry) < ARCHIVE_WARN ||
                                 la.archive_write_data(capture->archive, text, size) < 0))
        capture->status = negative_errno();
    la.archive_entry_free(entry);
    capture->summary->files += S_ISREG(mode);
}

static void save_text(struct capture *capture, const char *path, const char *text)
{
    char *lines = text_new("%s\n", text);
    add_entry(capture, path, lines, READABLE);
    free(lines);
}

/* A file that we may not read stays so, which may be the very fault that is being reported. */
static void save_file(struct capture *capture, const char *path, const char *saved_as)
{
    int status = sysroot_text(capture->text, TEXT_SIZE, "%s", path);
    if (status == 0) {
        save_text(capture, saved_as, capture->text);
    } else if (status == -EACCES || status == -EPERM) {
        add_entry(capture, saved_as, "", FORBIDDEN);
        capture->summary->forbidden++;
    }
}

/* Links are followed, so the copy has each file where Prony looks for it. */
static void save_files(struct capture *capture, const char *directory, const char *names,
                       const char *saved_in)
{
    char *list = text_new("%s", names);
    for (char *rest = list, *name; (name = strsep(&rest, " "));) {
        struct path_list found = sysroot_glob("%s/%s", directory, name);
        for (size_t i = 0; i < found.count; i++) {
            const char *path = found.paths[i];
            char *saved_as = saved_in ? text_new("%s%s", saved_in, path + strlen(directory)) : NULL;
            save_file(capture, path, saved_as ? saved_as : path);
            free(saved_as);
        }
        path_list_free(&found);
    }
    free(list);
}

static bool is_kept(const char *line, const char *const *keys)
{
    char key[64];
    text_format(key, sizeof key, "%.*s", (int)strcspn(line, strchr(line, ':') ? ":" : "0123456789"),
                line);
    return !*line || matches_globs(keys, text_trim(key));
}

static void save_excerpt(struct capture *capture, const struct excerpt *excerpt)
{
    if (sysroot_text(capture->text, TEXT_SIZE, "%s", excerpt->path) < 0)
        return;
    char *kept;
    size_t size;
    FILE *stream = must(open_memstream(&kept, &size));
    for (char *rest = capture->text, *line; (line = strsep(&rest, "\n"));)
        if (is_kept(line, excerpt->keys))
            fprintf(stream, "%s\n", line);
    fclose(stream);
    add_entry(capture, excerpt->path, must(kept), READABLE);
    free(kept);
}

/* Only the numbers: the rest may name the builder's machine. */
static void save_kernel_version(struct capture *capture)
{
    static const char path[] = "/proc/sys/kernel/osrelease";
    if (sysroot_text(capture->text, TEXT_SIZE, path) < 0)
        return;
    capture->text[strspn(capture->text, "0123456789.")] = '\0';
    save_text(capture, path, capture->text);
}

static void save_chip(struct capture *capture, const struct hwmon_chip *chip)
{
    char entry[PATH_SIZE], path[PATH_SIZE], target[PATH_SIZE];
    text_format(entry, sizeof entry, HWMON_DIRECTORY "/%s", chip->entry);
    save_files(capture, chip->directory, CHIP_FILES, entry);

    /* Anything else there is the maker's free text. */
    if (sysroot_text(capture->text, TEXT_SIZE, "%s/power1_oem_info", chip->directory) == 0 &&
        strstr(capture->text, HWMON_SOCKET_LABEL))
        save_files(capture, chip->directory, "power1_oem_info", entry);

    /* The device's name alone matters: it puts the chips in order. */
    text_format(path, sizeof path, "%s/device", entry);
    text_format(target, sizeof target, "../../../devices/%s", chip->device);
    if (*chip->device)
        add_entry(capture, path, target, AE_IFLNK | 0777);
}

static void save_sensors(struct capture *capture)
{
    struct hwmon_chips chips;
    if (hwmon_find(&chips) < 0)
        out_of_memory();
    for (size_t i = 0; i < chips.count; i++)
        if (has_word(HWMON_TEMPERATURE_DRIVERS " " HWMON_POWER_DRIVERS " " HWMON_GPU_DRIVERS,
                     chips.items[i].name))
            save_chip(capture, &chips.items[i]);
    free(chips.items);

    bool by_package;
    struct path_list zones = thermal_zones_of_processor(&by_package);
    for (size_t i = 0; i < zones.count; i++)
        save_files(capture, zones.paths[i], ZONE_FILES, NULL);
    path_list_free(&zones);
}

/* A group's path names a user, a job or a container, so the one that limits us becomes the root. */
static void save_cgroup(struct capture *capture)
{
    struct cgroup group;
    if (cgroup_of_process(0, "cpu", &group) < 0)
        return;
    cgroup_find_quota(&group);
    save_text(capture, "/proc/self/cgroup", group.is_v1 ? "1:cpu:/" : "0::/");
    save_files(capture, group.directory, CGROUP_FILES,
               group.is_v1 ? CGROUP_ROOT "/cpu" : CGROUP_ROOT);
}

static void save_registers_of(struct capture *capture, struct msr_file *file, enum vendor vendor)
{
    char *end = capture->text, path[PATH_SIZE];
    for (const struct known_msr *known = known_msrs; known->name; known++) {
        uint64_t value;
        if (msr_applies(known, vendor) && msr_read(file, known->address, &value) == 0)
            end += sprintf(end, "0x%" PRIx32 " 0x%" PRIx64 "\n", known->address, value);
    }
    text_format(path, sizeof path, MSR_CAPTURE_PATH, file->cpu);
    if (end > capture->text)
        add_entry(capture, path, capture->text, READABLE);
}

static void save_registers(struct capture *capture, const struct machine *machine)
{
    enum vendor vendor = machine->identity.vendor;
    if (vendor != VENDOR_INTEL && vendor != VENDOR_AMD && vendor != VENDOR_HYGON)
        return;
    for (size_t i = 0; i < machine->cpu_count; i++) {
        struct msr_file file;
        int status = msr_open(&file, machine->cpus[i].id);
        if (status == 0)
            save_registers_of(capture, &file, vendor);
        else if (!*capture->summary->registers.reason)
            capture->summary->registers = msr_explain_open(status, machine->cpus[i].id, machine);
        msr_close(&file);
    }
}

static void save_machine(struct capture *capture, const struct machine *machine)
{
    for (size_t i = 0; i < LENGTH(captured_excerpts); i++)
        save_excerpt(capture, &captured_excerpts[i]);
    for (size_t i = 0; i < LENGTH(captured_files); i++)
        save_files(capture, captured_files[i].directory, captured_files[i].names, NULL);
    save_kernel_version(capture);
    save_sensors(capture);
    save_cgroup(capture);
    save_registers(capture, machine);
}

int capture_machine(const char *path, struct capture_summary *summary)
{
    struct machine machine;
    struct output output;
    struct capture capture = {.summary = summary};
    *summary = (struct capture_summary){0};
    int status;
    if ((status = libarchive_load()) < 0 || (status = machine_open(&machine)) < 0)
        return status;

    if ((status = output_open(&output, path, NULL)) == 0) {
        capture.archive = libarchive_write_gzip(output_begin(&output), ARCHIVE_FORMAT_TAR);
        capture.text = must(malloc(TEXT_SIZE));
        save_machine(&capture, &machine);
        free(capture.text);
        la.archive_free(capture.archive);
        status = output_close(&output);
    }
    machine_close(&machine);
    /* Reading on after a failed write has changed errno, so the close may name another cause. */
    return capture.status ? error_set_system(capture.status, "cannot write %s", output.name)
                          : status;
}
