/* The other JSON that is read back: a baseline, a profile, a replay's result, a job's ranks, and a
 * program's regions. */
#include "fuzz.h"

#include "base/text.h"
#include "compare/report.h"
#include "compare/significance.h"
#include "efficiency/report.h"
#include "job/job.h"
#include "measure/regions.h"
#include "profile/ranking.h"
#include "stat/report_text.h"

#include <fcntl.h>
#include <unistd.h>

/* It stands for today's runs too. */
static void as_baseline(const char *path)
{
    struct comparison before = {0}, now = {0};
    if (succeeds(comparison_load(path, &before)) && comparison_load(path, &now) == 0) {
        now.baseline = &before;
        if (succeeds(baseline_check_commands(&now, path))) {
            comparison_test_baseline(&now);
            succeeds(baseline_check_result(&now, path));
            comparison_print(nowhere(), &now);
            insist_on_json(comparison_to_json(&now));
        }
    }
    comparison_free(&before);
    comparison_free(&now);
}

static void as_regions(const char *path)
{
    struct run_report report = {.runs = 1};
    figures_add_own(&report.figures, (struct scope){SCOPE_SYSTEM}, "energy_j", "fuzz", 10);
    int sink = open(path, O_RDONLY);
    regions_collect(sink, &report);
    close(sink);
    run_report_print(nowhere(), "a command", &report);
    insist_on_json(run_report_to_json(&report));
    run_report_free(&report);
}

static void as_profile(const char *path)
{
    struct profile_baseline baseline = {0};
    succeeds(baseline_load(path, &baseline));
    json_decref(baseline.self_s);
}

/* A form feed parts two machines' results. */
static void as_replay_results(char *text)
{
    struct machine_ranking ranking = {0};
    bool is_loaded = true;
    for (char *file; is_loaded && (file = strsep(&text, "\f"));) {
        const char *path = plant("result.json", file, strlen(file));
        is_replay_result(path);
        is_loaded = succeeds(machine_ranking_load(&ranking, path));
    }
    if (is_loaded) {
        machine_ranking_finish(&ranking);
        for (size_t i = 1; i < ranking.range_count; i++)
            insist(ranking.ranges[i].from_pct >= ranking.ranges[i - 1].to_pct);
        machine_ranking_print(nowhere(), &ranking);
        machine_ranking_write_page(nowhere(), &ranking);
        insist_on_json(machine_ranking_to_json(&ranking));
    }
    machine_ranking_free(&ranking);
}

/* Form feeds part the ranks' files. */
static void as_job(char *text)
{
    const char *directory = fresh_directory();
    char name[32], *file;
    for (size_t rank = 0; rank < 8 && (file = strsep(&text, "\f")); rank++) {
        text_format(name, sizeof name, RANK_FILE_FORMAT, rank);
        plant(name, file, strlen(file));
    }

    struct job job;
    if (succeeds(job_load(directory, NULL, &job))) {
        job_print(nowhere(), &job);
        insist_on_json(job_to_json(&job));
    }
    job_free(&job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fresh_directory();
    const char *path = plant("document.json", data, size);
    as_baseline(path);
    as_regions(path);
    as_profile(path);

    char *text = text_of(data, size);
    as_replay_results(text);
    free(text);
    text = text_of(data, size);
    as_job(text);
    free(text);
    return 0;
}
