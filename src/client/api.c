/* The public functions of client.h, over the same connection and measurement that commands use. */
#include "prony/client.h"

#include "base/sized_options.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "client/carbon.h"
#include "client/measurement.h"
#include "machine/process_tree.h"

#include <stdlib.h>
#include <unistd.h>

/* What a caller asked for, in memory of our own. */
struct client_request {
    char **globs; /* NULL for the default */
    int64_t interval_ns;
    struct source_options sources;
    struct explanation explanation; /* the last that was given */
};

struct prony_client {
    struct client_request request;
    struct connection connection;
};

struct prony_measurement {
    struct client_request request;
    struct measurement measurement;
    int64_t start_ns;
    struct carbon carbon;
    struct figures figures;
    struct prony_result *results; /* one for each figure; NULL until it has stopped */
};

static int read_request(const struct prony_client_options *given, struct client_request *request)
{
    struct prony_client_options options;
    int status = sized_options_copy(&options, sizeof options, given);
    if (status < 0 || (status = sysroot_from_environment()) < 0)
        return status;

    size_t count = 0;
    while (options.meters && options.meters[count])
        count++;
    if (count > 0 && !(request->globs = calloc(count + 1, sizeof *request->globs)))
        return fail_no_memory();
    for (size_t i = 0; i < count; i++)
        if (!(request->globs[i] = strdup(options.meters[i])))
            return fail_no_memory();

    request->interval_ns = options.interval_ns;
    request->sources.globs = (const char *const *)request->globs;
    return model_choice_from_environment(&request->sources.model);
}

static void free_request(struct client_request *request)
{
    for (char **glob = request->globs; glob && *glob; glob++)
        free(*glob);
    free(request->globs);
    process_tree_close(request->sources.tree);
}

/* A meter that was not asked for is not sampled, whatever the machine has. */
static const char *give_reason(struct client_request *request, const char *name,
                               struct explanation why)
{
    request->explanation = matches_globs(request->sources.globs, name)
                               ? why
                               : (struct explanation){"it matches none of the globs in `meters`"};
    return request->explanation.text;
}

int prony_client_open(const struct prony_client_options *given, struct prony_client **result)
{
    struct prony_client *client = calloc(1, sizeof *client);
    if (!client)
        return fail_no_memory();
    int status = read_request(given, &client->request);
    struct connection_options options = {.interval_ns = client->request.interval_ns,
                                         .sources = client->request.sources};

    if (status < 0 || (status = connection_open(&client->connection, &options)) < 0 ||
        (status = connection_start(&client->connection)) < 0) {
        prony_client_close(client);
        return status;
    }
    *result = client;
    return 0;
}

void prony_client_close(struct prony_client *client)
{
    if (!client)
        return;
    connection_close(&client->connection);
    free_request(&client->request);
    free(client);
}

struct prony_board *prony_client_board(const struct prony_client *client)
{
    return client->connection.board;
}

int prony_client_uses_daemon(const struct prony_client *client)
{
    return !client->connection.sampler;
}

static bool has_value_now(const void *board, const char *name)
{
    const struct prony_meter *meter = prony_board_find(board, name);
    return meter_is_alive(meter) && !isnan(prony_meter_value(meter));
}

const struct prony_meter *prony_client_energy(const struct prony_client *client)
{
    const struct prony_board *board = client->connection.board;
    const char *name = energy_meters[choose_energy(has_value_now, board)].energy;
    return has_value_now(board, name) ? prony_board_find(board, name) : NULL;
}

const char *prony_client_explain(struct prony_client *client, const char *name)
{
    if (has_value_now(client->connection.board, name))
        return NULL;
    return give_reason(&client->request, name, connection_explain(&client->connection, name));
}

int prony_meter_range(const struct prony_meter *meter, double value, double *low, double *high)
{
    bool has_range = meter->record.high > 0;
    *low = has_range ? fmin(value * meter->record.low, value * meter->record.high) : NAN;
    *high = has_range ? fmax(value * meter->record.low, value * meter->record.high) : NAN;
    return has_range ? 0 : -ENODATA;
}

static int start_measuring(struct prony_measurement *self)
{
    struct source_options *sources = &self->request.sources;
    sources->subject = SUBJECT_PROCESS;
    sources->pid = getpid();
    int status;
    if ((status = carbon_parse(NULL, NULL, &self->carbon)) < 0 ||
        (status = process_tree_open(sources->pid, false, &sources->tree)) < 0 ||
        (status = process_tree_attach(sources->tree)) < 0 ||
        (status = measurement_open(&self->measurement, NULL, sources, self->request.interval_ns)) <
            0)
        return status;
    status = connection_start(&self->measurement.connection);
    self->start_ns = monotonic_ns();
    return status;
}

int prony_measurement_start(const struct prony_client_options *options,
                            struct prony_measurement **result)
{
    struct prony_measurement *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    int status = read_request(options, &self->request);
    if (status < 0 || (status = start_measuring(self)) < 0) {
        prony_measurement_close(self);
        return status;
    }
    *result = self;
    return 0;
}

int prony_measurement_stop(struct prony_measurement *self)
{
    if (self->results)
        return fail(-EALREADY, "the measurement has already stopped");
    int64_t wall_ns = monotonic_ns() - self->start_ns;
    connection_stop(&self->measurement.connection);
    int status = measurement_figures(&self->measurement, wall_ns, NULL, &self->figures);
    carbon_add_for_command(&self->carbon, &self->figures);
    if (status < 0 || self->figures.lacked_memory ||
        !(self->results = calloc(self->figures.count, sizeof *self->results)))
        return fail_no_memory();

    for (size_t i = 0; i < self->figures.count; i++) {
        const struct figure *figure = &self->figures.items[i];
        self->results[i] = (struct prony_result){
            .name = figure->record.name,
            .unit = figure->record.unit,
            .source = figure->record.source,
            .note = figure->record.note,
            .quality = figure->record.quality,
            .value = figure->value,
            .low = figure->low,
            .high = figure->high,
        };
    }
    return 0;
}

void prony_measurement_close(struct prony_measurement *self)
{
    if (!self)
        return;
    measurement_close(&self->measurement);
    free_request(&self->request);
    figures_free(&self->figures);
    free(self->results);
    free(self);
}

const struct prony_result *prony_measurement_result(const struct prony_measurement *self,
                                                    size_t index)
{
    return self->results && index < self->figures.count ? &self->results[index] : NULL;
}

const struct prony_result *prony_measurement_find(const struct prony_measurement *self,
                                                  const char *name)
{
    const struct figure *figure = figures_find(&self->figures, name);
    return figure ? prony_measurement_result(self, (size_t)(figure - self->figures.items)) : NULL;
}

const struct prony_result *prony_measurement_energy(const struct prony_measurement *self)
{
    bool is_modelled = energy_kind_in_figures(&self->figures) == ENERGY_BY_MODEL;
    return prony_measurement_find(self, is_modelled ? "cmd.wall_energy_estimate_j"
                                                    : "cmd.energy_estimate_j");
}

const char *prony_measurement_explain(struct prony_measurement *self, const char *name)
{
    if (!self->results)
        return "the measurement has not stopped yet";
    if (prony_measurement_find(self, name))
        return NULL;
    return give_reason(&self->request, name, measurement_explain(&self->measurement, name));
}
