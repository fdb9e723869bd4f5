#include "compare/report_files.h"

#include "compare/report.h"
#include "compare/summary.h"
#include "output/notice.h"

int report_files_check(const struct report_files *files, const char *path, const char *what)
{
    for (enum report_kind kind = 0; kind < REPORT_KINDS; kind++) {
        const char *report = files->paths[kind];
        if (same_text(report, "-") || same_file(report, "/dev/null"))
            continue;
        if (same_file(report, path))
            return fail(-EINVAL, "a report would overwrite the %s %s", what, report);
        for (enum report_kind other = 0; other < kind; other++)
            if (same_file(report, files->paths[other]))
                return fail(-EINVAL, "one report would overwrite another in %s", report);
    }
    return 0;
}

int report_files_open(struct report_files *files)
{
    bool is_stdout_taken = false;
    for (enum report_kind kind = 0; kind < REPORT_KINDS; kind++)
        is_stdout_taken |= same_text(files->paths[kind], "-");

    int status = 0;
    for (enum report_kind kind = 0; status == 0 && kind < REPORT_KINDS; kind++)
        if (files->paths[kind] || (kind == REPORT_MAIN && !is_stdout_taken))
            status = output_open(&files->outputs[kind], files->paths[kind], stdout);
    return status;
}

static int write_report(struct report_files *files, enum report_kind kind,
                        const struct comparison *comparison)
{
    FILE *stream = output_begin(&files->outputs[kind]);
    if (kind == REPORT_CSV)
        summary_write_csv(stream, comparison);
    else if (kind == REPORT_MARKDOWN)
        summary_write_markdown(stream, comparison);
    else if (kind == REPORT_JSON || files->is_main_json)
        json_print(stream, comparison_to_json(comparison));
    else
        comparison_print(stream, comparison);
    return output_close(&files->outputs[kind]);
}

bool report_files_write(struct report_files *files, const struct comparison *comparison)
{
    bool all_written = true;
    for (enum report_kind kind = 0; kind < REPORT_KINDS; kind++) {
        if (files->outputs[kind].stream && write_report(files, kind, comparison) < 0) {
            notice("%s", error_text());
            all_written = false;
        }
    }
    return all_written;
}

void report_files_abandon(struct report_files *files)
{
    for (enum report_kind kind = 0; kind < REPORT_KINDS; kind++)
        if (files->outputs[kind].stream)
            output_abandon(&files->outputs[kind]);
}
