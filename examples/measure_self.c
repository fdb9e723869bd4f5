/* Measures a stretch of this program's run, in which it runs a shell command.
 *
 *     cc measure_self.c $(pkg-config --cflags --libs prony) -o measure_self
 *     ./measure_self 'gzip -c /bin/sh > /dev/null'
 */
#include <prony/client.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_meter(struct prony_measurement *measurement, const char *name)
{
    const struct prony_result *result = prony_measurement_find(measurement, name);
    if (!result)
        printf("%s is unknown: %s\n", name, prony_measurement_explain(measurement, name));
    else if (isnan(result->low))
        printf("%s %g %s\n", name, result->value, result->unit);
    else
        printf("%s %g %s (%g to %g)\n", name, result->value, result->unit, result->low,
               result->high);
}

int main(int argc, char **argv)
{
    struct prony_measurement *measurement;
    if (prony_measurement_start(NULL, &measurement) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        return EXIT_FAILURE;
    }
    int status = system(argc > 1 ? argv[1] : "sleep 0.3");
    prony_measurement_stop(measurement);

    print_meter(measurement, "cmd.wall_s");
    print_meter(measurement, "cmd.cpu_s");
    print_meter(measurement, "system.temp_c");
    const struct prony_result *energy = prony_measurement_energy(measurement);
    if (energy)
        print_meter(measurement, energy->name);

    prony_measurement_close(measurement);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
