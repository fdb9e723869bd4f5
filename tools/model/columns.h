/* Reads one file, and picks its columns of power and of a model's inputs. */
#pragma once

#include "model/integral.h"
#include "model/power_log.h"
#include "recording/reader.h"

struct column_request {
    const char *power; /* the name of the power's column; NULL to find it */
    bool prefers_wall; /* to the power of the packages, in a file that has both */
};

/* One that the file lacks has no points. */
struct model_column {
    char name[METER_NAME_SIZE];
    struct integral values;
    bool is_of_packages;
};

struct model_columns {
    const char *path;
    struct recording_metadata metadata;
    size_t packages; /* that have a meter in the file */
    struct model_column power, inputs[POWER_INPUTS];
    bool has_estimate; /* of power, which is not a measurement */
};

/* Appends the reader's warnings to the list. Free the columns even after a failure. */
int model_columns_read(struct model_columns *columns, const char *path,
                       const struct column_request *request, json_t *warnings);
void model_columns_free(struct model_columns *columns);
