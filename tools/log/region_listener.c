#include "log/region_listener.h"

#include "base/file.h"
#include "measure/regions.h"
#include "output/notice.h"
#include "region/report.h"
#include "region/spans.h"

#include <fcntl.h>
#include <unistd.h>

struct region_listener region_listener_open(void)
{
    return (struct region_listener){regions_offer_memfd(SPAN_SINK_VARIABLE, SPAN_SINK_NAME)};
}

void region_listener_close(struct region_listener *listener)
{
    file_close(&listener->fd);
}

/* Anything that the command runs can write to the memfd. */
static bool is_plausible(const struct span_record *span)
{
    return span->start_ns > 0 && span->end_ns >= span->start_ns && span->wall_ns >= 0 &&
           span->cpu_ns >= 0 && span->pid > 0 && span->depth < MAX_REGION_DEPTH &&
           span->path_size > 0 && span->path_size < MAX_REGION_PATH;
}

static bool read_next(struct region_listener *listener, struct span_record *span, char *path)
{
    if (pread(listener->fd, span, sizeof *span, listener->offset) != sizeof *span)
        return false;
    if (!is_plausible(span)) {
        notice("the command wrote something else to $%s, so no more regions are recorded",
               SPAN_SINK_VARIABLE);
        region_listener_close(listener);
        return false;
    }
    off_t path_offset = listener->offset + (off_t)sizeof *span;
    if (pread(listener->fd, path, span->path_size, path_offset) != (ssize_t)span->path_size)
        return false;
    path[span->path_size] = '\0';
    listener->offset = path_offset + (off_t)span->path_size;
    return true;
}

int region_listener_record(struct region_listener *listener, struct recording_writer *writer)
{
    if (listener->fd < 0 || !recording_writer_has_rows(writer))
        return 0;
    struct span_record span;
    char path[MAX_REGION_PATH];
    off_t start = listener->offset;
    int status = 0;
    while (status == 0 && read_next(listener, &span, path))
        status = recording_writer_add_span(writer, &span, path);
    if (listener->offset > start) /* frees the memory */
        fallocate(listener->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, listener->offset);
    return status;
}
