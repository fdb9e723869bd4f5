#include "tasks/decision_writer.h"

#include "base/array.h"
#include "base/text.h"
#include "board/format.h"

#include <unistd.h>

enum { WORKERS, LIMIT, PRESSURE, SLOWDOWN, PARKED, CUTS, UNDOS, FIRST_PACKAGE };

static const struct {
    const char *name;
    struct prony_meter_options options;
} meters[] = {
    [WORKERS] = {"workers"},
    [LIMIT] = {"worker_limit"},
    [PRESSURE] = {"pressure"},
    [SLOWDOWN] = {"slowdown_pct", {.quality = PRONY_PROBED}},
    [PARKED] = {"parked_s", {.kind = PRONY_COUNTER, .resolution = 1e-6}},
    [CUTS] = {"cuts", {.kind = PRONY_COUNTER}},
    [UNDOS] = {"undos", {.kind = PRONY_COUNTER}},
};

static int add_meters(struct decision_writer *self)
{
    int status = 0;
    for (size_t i = 0; status >= 0 && i < LENGTH(meters); i++) {
        struct prony_meter_options options = meters[i].options;
        options.size = sizeof options;
        status = prony_writer_add(self->writer, meters[i].name, &options);
    }
    for (size_t i = 0; status >= 0 && i < self->package_count; i++) {
        char name[METER_NAME_SIZE];
        text_format(name, sizeof name, "package%zu.worker_limit", i);
        status = prony_writer_add(self->writer, name, NULL);
    }
    return status;
}

static int publish_as(struct decision_writer *self, const char *name, const char *directory)
{
    struct prony_writer_options options = {.size = sizeof options, .directory = directory};
    int status;
    if ((status = prony_writer_open(name, &options, &self->writer)) < 0 ||
        (status = add_meters(self)) < 0 || (status = prony_writer_publish(self->writer)) < 0)
        decision_writer_close(self);
    return status;
}

int decision_writer_open(struct decision_writer *self, const char *name, const char *directory,
                         size_t package_count)
{
    *self = (struct decision_writer){.package_count = package_count};
    int status = publish_as(self, name, directory);
    if (status == -EBUSY) {
        char own_name[METER_NAME_SIZE];
        text_format(own_name, sizeof own_name, "%.15s-%d", name, getpid());
        status = publish_as(self, own_name, directory);
    }
    return status == -EINVAL || (directory && status != -EBUSY) ? status : 0;
}

void decision_writer_close(struct decision_writer *self)
{
    prony_writer_close(self->writer);
    self->writer = NULL;
}

void decision_writer_commit(struct decision_writer *self,
                            const struct governor_decisions *decisions)
{
    if (!self->writer)
        return;
    enum pressure_level pressure = decisions->pressure;
    const double values[] = {
        [WORKERS] = decisions->workers,
        [LIMIT] = decisions->limit,
        [PRESSURE] = pressure == PRESSURE_UNKNOWN ? NAN : (double)(pressure - PRESSURE_LOW),
        [SLOWDOWN] = 100 * decisions->slowdown,
        [PARKED] = decisions->parked_s,
        [CUTS] = (double)decisions->cuts,
        [UNDOS] = (double)decisions->undos,
    };
    for (size_t i = 0; i < LENGTH(values); i++)
        prony_writer_set(self->writer, (int)i, values[i]);
    for (size_t i = 0; i < self->package_count; i++)
        prony_writer_set(self->writer, FIRST_PACKAGE + (int)i, decisions->package_limits[i]);
    prony_writer_commit(self->writer);
}
