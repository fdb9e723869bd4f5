/* Prints the machine's power once a second, whether or not a daemon runs.
 *
 *     cc watch_power.c $(pkg-config --cflags --libs prony) -o watch_power
 *     ./watch_power 5
 */
#include <prony/client.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_power(struct prony_client *client)
{
    const struct prony_meter *energy = prony_client_energy(client);
    struct prony_reading watts;
    if (!energy || prony_meter_average(energy, 1000000000, &watts) < 0) {
        const char *reason = prony_client_explain(client, "system.energy_j");
        printf("unknown: %s\n", reason ? reason : "it has only one sample so far");
        return;
    }
    double low, high;
    printf("%.2f W from %s", watts.value, prony_meter_name(energy));
    if (prony_meter_range(energy, watts.value, &low, &high) == 0)
        printf(", estimated: %.2f to %.2f W", low, high);
    puts(prony_client_uses_daemon(client) ? ", by the daemon" : "");
}

int main(int argc, char **argv)
{
    static const char *const meters[] = {"system.*energy*_j", NULL};
    struct prony_client_options options = {.size = sizeof options, .meters = meters};
    struct prony_client *client;
    if (prony_client_open(&options, &client) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        return EXIT_FAILURE;
    }
    for (long lines = argc > 1 ? strtol(argv[1], NULL, 10) : 1; lines > 0; lines--) {
        sleep(1);
        prony_board_refresh(prony_client_board(client));
        print_power(client);
    }
    prony_client_close(client);
    return EXIT_SUCCESS;
}
