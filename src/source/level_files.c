#include "source/level_files.h"

#include "base/array.h"

#include <stdlib.h>

struct level_file {
    struct kernel_file file;
    struct slot *slot;
};

int level_files_add(struct level_files *files, struct feed *feed, struct scope scope,
                    const char *quantity, const char *note, const char *path)
{
    struct slot *slot = feed_find(feed, scope, quantity);
    if (slot && slot->feed != feed)
        return 0;
    struct level_file *item = APPEND(files->items, files->count);
    if (!item)
        return fail_no_memory();

    int status = kernel_file_open(&item->file, "%s", path);
    if (status == -EACCES || status == -EPERM || status == -ENOMEM) {
        feed_absent(feed, scope, quantity, error_text());
        feed_remedy(feed, "run as root");
        kernel_file_close(&item->file);
        files->count--;
        return status;
    }
    item->slot = slot ? slot : feed_gauge(feed, scope, quantity);
    slot_note(item->slot, note);
    return 0;
}

/* Drivers say "no reading" with 0, with absolute zero, and with all bits set. */
static bool is_real(const struct slot *slot, double value)
{
    if (strcmp(slot->record.unit, "C") == 0)
        return value > -60 && value < 200 && value != 0;
    return value > 0 && value < 1e5;
}

void level_files_sample(struct feed *feed, void *state)
{
    (void)feed;
    struct level_files *files = state;
    for (size_t i = 0; i < files->count; i++) {
        struct slot *slot = files->items[i].slot;
        int64_t thousandths;
        if (!slot || !slot->needed || kernel_file_number(&files->items[i].file, &thousandths) < 0)
            continue;
        double value = (double)thousandths / 1000;
        if (is_real(slot, value) && (!slot->known || value > gauge_value(slot->word)))
            slot_set(slot, value);
    }
}

void level_files_close(void *state)
{
    struct level_files *files = state;
    for (size_t i = 0; i < files->count; i++)
        kernel_file_close(&files->items[i].file);
    free(files->items);
}
