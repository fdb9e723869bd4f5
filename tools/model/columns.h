/* Reads one file, and picks its columns of power and of a model's inputs. */
#pragma once

#include "model/integral.h"
#include "model/power_log.h"
#include "recording/reader.h"

struct column_request {
    const char *power; /* the name of the power's column; NULL to find it */
    bool prefers_wall; /* to the power of the packages, in a file that has both */
    struct reader_options reading;
};

/* One that the file lacks has no points. */
struct model_column {
    char name[METER_NAME_SIZE];
    struct integral values;
    bool is_of_packages;
};

/* Of a file, or of one series of a table that has busy time for several. */
struct model_columns {
    const char *path;
    char series[METER_NAME_SIZE]; /* " {workload=idle}", or empty */
    struct recording_metadata metadata;
    size_t packages; /* that have a meter in the file */
    struct model_column power, inputs[POWER_INPUTS];
    bool has_estimate; /* of power, which is not a measurement */
};

struct columns_list {
    struct model_columns *items;
    size_t count;
};

/* Appends the file's columns to the list, and the reader's warnings to `warnings`. Free the list
 * even after a failure. */
int model_columns_read(struct columns_list *list, const char *path,
                       const struct column_request *request, json_t *warnings);
void columns_list_free(struct columns_list *list);
