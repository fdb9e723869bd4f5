#include "load_capture/profile_builder.h"

#include "base/text.h"
#include "recording/reader.h"
#include "util/alloc.h"

#include <stdlib.h>

int trace_recording(struct trace *trace, const char *path)
{
    struct reader reader;
    struct account **accounts = NULL; /* for each meter; NULL for those of no use */
    size_t count = 0;
    int status = reader_open(&reader, path, &(struct reader_options){0});
    double origin_s = reader.time_s;

    for (status = status < 0 ? status : 1; status > 0; status = reader_next(&reader)) {
        while (count < reader.meter_count) {
            const struct meter_record *record = &reader.meters[count];
            *PUSH(accounts, count) =
                is_ingredient(record->name) ? ledger_open_account(&trace->ledger, record) : NULL;
        }
        for (const struct sample *sample = reader.samples;
             sample < reader.samples + reader.sample_count; sample++)
            if (accounts && accounts[sample->meter])
                ledger_put(&trace->ledger, accounts[sample->meter], sample->time_s - origin_s,
                           sample->value);
    }

    text_copy(trace->machine, sizeof trace->machine, reader.provenance.model_name);
    trace->cpu_count = reader.provenance.cpu_count;
    trace->base_mhz = reader.provenance.base_mhz;
    free(accounts);
    reader_close(&reader);
    return status;
}
