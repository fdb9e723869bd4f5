#include "load_capture/trace.h"

#include "base/text.h"
#include "recording/reader.h"
#include "util/alloc.h"

#include <stdlib.h>

int trace_recording(struct load_trace *trace, const char *path)
{
    struct recording_reader reader;
    struct binned_meter **meters = NULL; /* by meter; NULL if unused */
    size_t count = 0;
    int status = reader_open(&reader, path, &(struct reader_options){0});
    double origin_s = reader.time_s;

    for (status = status < 0 ? status : 1; status > 0; status = reader_next(&reader)) {
        while (count < reader.meter_count) {
            const struct meter_record *record = &reader.meters[count];
            *PUSH(meters, count) =
                is_input_meter(record->name) ? time_bins_add_meter(&trace->bins, record) : NULL;
        }
        for (const struct recording_sample *sample = reader.samples;
             sample < reader.samples + reader.sample_count; sample++)
            if (meters && meters[sample->meter])
                time_bins_add_sample(&trace->bins, meters[sample->meter], sample->time_s - origin_s,
                                     sample->value);
    }

    text_copy(trace->machine, sizeof trace->machine, reader.metadata.model_name);
    trace->cpu_count = reader.metadata.cpu_count;
    trace->base_mhz = reader.metadata.base_mhz;
    free(meters);
    reader_close(&reader);
    return status;
}
