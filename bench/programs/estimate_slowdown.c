/* estimate_slowdown METER...: reads lines of those meters' values, one run to a line, and prints
 * each run's slowdown and its range as factors. So stored runs are judged by the model as it is
 * today. */
#include "client/slowdown.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct quiet_readings quiet = {0};
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        struct figures figures = {0};
        char *rest = line;
        for (int i = 1; i < argc; i++) {
            struct meter_record record = {0};
            text_copy(record.name, sizeof record.name, argv[i]);
            figures_add(&figures, &record, strtod(rest, &rest));
        }
        struct slowdown slowdown = slowdown_estimate(&figures, NAN, &quiet);
        printf("%f %f %f\n", slowdown.factor, slowdown.low, slowdown.high);
        figures_free(&figures);
    }
    return EXIT_SUCCESS;
}
