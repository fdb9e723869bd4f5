/* Recordings and other programs' logs, on to view's document and to clone's profile. */
#include "fuzz.h"

#include "chart/chart_page.h"
#include "clone/profile_text.h"
#include "load_capture/trace.h"
#include "view/load_recordings.h"

static void view(const char *path)
{
    struct recordings recordings = {0};
    if (succeeds(recordings_load(&recordings, (char *[]){(char *)path, NULL},
                                 &(struct load_options){0}))) {
        insist(recordings.items[0]->from_s <= recordings.items[0]->to_s);
        insist_on_json(chart_document(recordings.items, recordings.count, true));
    }
    recordings_free(&recordings);
}

/* Whatever clone writes, replay must read. */
static void clone_from(const char *path)
{
    struct load_trace trace = {.bins.step_s = 1};
    struct load_level level = {.level_pct = 100};
    struct load_profile profile = {0};
    json_t *warnings = json_array();
    if (succeeds(trace_recording(&trace, path)) &&
        succeeds(build_profile(&trace, &level, warnings))) {
        const char *written = plant("load.json", "", 0);
        FILE *stream = fopen(written, "w");
        load_profile_write(stream, &profile, &level, "recording", trace.machine);
        fclose(stream);
        insist(load_profile_read(&profile, written) == 0);
    }
    load_profile_free(&profile);
    json_decref(warnings);
    free(level.steps);
    time_bins_free(&trace.bins);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fresh_directory();
    const char *path = plant("run.csv", data, size);
    view(path);
    clone_from(path);
    return 0;
}
