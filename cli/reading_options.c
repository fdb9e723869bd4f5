#include "reading_options.h"

#include "base/text.h"
#include "output/output.h"

#include <sys/stat.h>

int parse_reading_options(const struct reading_options *given, struct reader_options *options)
{
    *options = (struct reader_options){
        .time_column = given->time_column,
        .interval_ns = given->interval_ns,
        .keys = given->keys.items,
        .counters = given->counters.items,
    };
    if (given->decimal && !has_word("point comma", given->decimal))
        return fail(-EINVAL, "--decimal must be point or comma");
    if (given->dates && !has_word("dmy mdy", given->dates))
        return fail(-EINVAL, "--dates must be dmy or mdy");
    if (given->decimal)
        options->decimal_mark = *given->decimal == 'p' ? '.' : ',';
    if (given->dates)
        options->date_order = *given->dates == 'd' ? DAY_FIRST : MONTH_FIRST;
    return 0;
}

bool would_lose_recording(const char *output, char **inputs)
{
    struct stat target;
    if (stat(output, &target) < 0 || !S_ISREG(target.st_mode))
        return false;
    for (; *inputs; inputs++)
        if (same_file(*inputs, output))
            return true;
    return ends_with(output, ".csv") || is_compressed_name(output);
}
