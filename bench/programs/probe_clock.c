/* Prints the clock probe's readings as a JSON list, even where a sensor would take its place:
 * probe_clock SECONDS CPU... */
#include "base/text.h"
#include "sampler/sampler.h"

#include <stdio.h>
#include <stdlib.h>

extern const struct source clock_probe_source;

int main(int argc, char **argv)
{
    struct sampler_options options = {
        .interval_ns = DEFAULT_INTERVAL,
        .choice = (const struct source *[]){&clock_probe_source, NULL},
    };
    struct machine machine;
    struct sampler *sampler;
    if (argc < 3 || machine_open(&machine) < 0 || sampler_open(&machine, &options, &sampler) < 0)
        return EXIT_FAILURE;
    sampler_start(sampler);
    sleep_until(monotonic_ns() + (int64_t)(strtod(argv[1], NULL) * SECOND));
    sampler_stop(sampler);

    for (int i = 2; i < argc; i++) {
        char name[METER_NAME_SIZE];
        struct prony_reading reading;
        text_format(name, sizeof name, "cpu%s.clock_mhz", argv[i]);
        prony_meter_average(prony_board_find(sampler_board(sampler), name), INT64_MAX, &reading);
        printf("%s%f", i == 2 ? "[" : ", ", isnan(reading.value) ? 0 : reading.value);
    }
    puts("]");
    sampler_close(sampler);
    machine_close(&machine);
    return EXIT_SUCCESS;
}
