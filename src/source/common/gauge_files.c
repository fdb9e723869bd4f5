#include "source/common/gauge_files.h"

#include "base/array.h"
#include "source/common/sensors.h"

#include <stdlib.h>

struct gauge_file {
    struct kernel_file file;
    struct slot *slot;
};

void gauge_files_add(struct gauge_files *files, struct source_context *context, struct scope scope,
                     const char *quantity, const char *note, const char *path)
{
    struct slot *slot = find_declared(context, scope, quantity);
    if (slot && slot->context != context)
        return;
    struct gauge_file *item = APPEND(files->items, files->count);
    int status = item ? kernel_file_open(&item->file, "%s", path) : fail_no_memory();
    if (status == -EACCES || status == -EPERM || status == -ENOMEM) {
        declare_absent(context, scope, quantity, error_text());
        sensor_failed(context, status, "run as root");
        if (item)
            kernel_file_close(&files->items[--files->count].file);
        return;
    }
    item->slot = slot ? slot : declare_gauge(context, scope, quantity);
    slot_note(item->slot, note);
}

/* Drivers say "no reading" with 0, with absolute zero, and with all bits set. */
static bool is_valid_reading(const struct slot *slot, double value)
{
    if (strcmp(slot->record.unit, "C") == 0)
        return value > -60 && value < 200 && value != 0;
    return value > 0 && value < 1e5;
}

void gauge_files_sample(struct source_context *context, void *state)
{
    (void)context;
    struct gauge_files *files = state;
    for (size_t i = 0; i < files->count; i++) {
        struct slot *slot = files->items[i].slot;
        int64_t thousandths;
        if (!slot || !slot->needed || kernel_file_number(&files->items[i].file, &thousandths) < 0)
            continue;
        double value = (double)thousandths / 1000;
        if (is_valid_reading(slot, value) && (!slot->known || value > gauge_value(slot->word)))
            slot_set(slot, value);
    }
}

void gauge_files_close(void *state)
{
    struct gauge_files *files = state;
    for (size_t i = 0; i < files->count; i++)
        kernel_file_close(&files->items[i].file);
    free(files->items);
}
