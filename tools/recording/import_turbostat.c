/* turbostat prints, for each interval, a header, a summary and a line for each CPU. A core's and a
 * package's figures are on the line of their first CPU. */
#include "recording/reader.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "board/naming.h"
#include "util/alloc.h"

#define DEFAULT_INTERVAL_S 5.0
#define TIME_COLUMN        "Time_Of_Day_Seconds"
#define NOT_METERS         TIME_COLUMN " usec Package Die Node L3 Core CPU APIC X2APIC"

static const struct column_mapping {
    const char *column, *quantity, *in_summary;
    enum scope_kind scope;
} column_mappings[] = {
    {"Busy%", "busy_pct", "busy_pct", SCOPE_CPU},
    {"%Busy", "busy_pct", "busy_pct", SCOPE_CPU},
    {"Bzy_MHz", "clock_mhz", "clock_mhz", SCOPE_CPU},
    {"IPC", "instructions_per_cycle", "instructions_per_cycle", SCOPE_CPU},
    {"TSC_MHz", NULL, "tsc_mhz"},
    {"CoreTmp", "temp_c", "core_temp_c", SCOPE_CORE},
    {"PkgTmp", "temp_c", "temp_c", SCOPE_PACKAGE},
    {"PkgWatt", "power_w", "package_power_w", SCOPE_PACKAGE},
    {"Pkg_J", "power_w", "package_power_w", SCOPE_PACKAGE},
    {"RAMWatt", "dram_power_w", "dram_power_w", SCOPE_PACKAGE},
    {"RAM_J", "dram_power_w", "dram_power_w", SCOPE_PACKAGE},
    {"CorWatt", NULL, "core_power_w"},
    {"Cor_J", NULL, "core_power_w"},
};

struct turbostat_import {
    char *header_line;
    struct cells header;
    char delimiter;
    bool after_header;
    double interval_s, base_mhz; /* as the preamble states them; else 0 */
    double step_s;               /* the current interval's length; NAN where it is unknown */
    size_t intervals;
    json_t *packages, *cores, *cpus;
};

static const struct column_mapping *find_mapping(const char *column)
{
    for (size_t i = 0; i < LENGTH(column_mappings); i++)
        if (strcmp(column, column_mappings[i].column) == 0)
            return &column_mappings[i];
    return NULL;
}

static bool parse_header(struct turbostat_import *self, const char *line)
{
    line += strspn(line, " \t");
    if ((*line >= '0' && *line <= '9') || *line == '-' || strpbrk(line, ",;:=\""))
        return false;
    bool known = false;
    for (size_t i = 0; i < LENGTH(column_mappings); i++)
        known |= has_word(line, column_mappings[i].column) &&
                 strcmp(column_mappings[i].column, "IPC") != 0;
    if (!known)
        return false;

    free(self->header_line);
    self->header_line = must(strdup(line));
    self->delimiter = strchr(line, '\t') ? '\t' : ' ';
    cells_split(&self->header, self->header_line, self->delimiter);
    return self->after_header = true;
}

static bool is_row(const struct cells *cells)
{
    double value;
    const char *first = cell_at(cells, 0);
    return strcmp(first, "-") == 0 || parse_double(first, &value);
}

static int recognise(struct recording_reader *reader, void *state, char *line)
{
    struct turbostat_import *self = state;
    const char *stated = text_field(line, "Measurement interval");
    scan_double(&stated, &self->interval_s);
    if (ends_with(line, "MHz base frequency") && (stated = strchr(line, '='))) {
        stated++;
        scan_double(&stated, &self->base_mhz);
    }
    if (parse_header(self, line) || !self->header_line)
        return 0;

    cells_split(&reader->cells, line, self->delimiter);
    if (!is_row(&reader->cells))
        return 0;
    reader->skipped_lines.count = 0; /* the preamble may have passed for a table */
    reader->metadata.format = "turbostat";
    reader->metadata.base_mhz = self->base_mhz;
    return 1;
}

/* Empty where turbostat did not print that column. */
static const char *cell_named(const struct recording_reader *reader,
                              const struct turbostat_import *self, const char *name)
{
    for (size_t i = 0; i < self->header.count; i++)
        if (strcmp(self->header.items[i], name) == 0)
            return cell_at(&reader->cells, i);
    return "";
}

static void begin_interval(struct recording_reader *reader, struct turbostat_import *self)
{
    if (reader->options.interval_ns)
        self->interval_s = seconds_of(reader->options.interval_ns);
    double now_s;
    if (parse_double(cell_named(reader, self, TIME_COLUMN), &now_s)) {
        if (self->intervals++ == 0)
            reader->metadata.origin_s = now_s;
        now_s -= reader->metadata.origin_s;
        self->step_s = now_s > 0 ? now_s - reader->time_s : self->interval_s;
        reader->time_s = now_s;
        return;
    }
    if (!(self->interval_s > 0)) {
        self->interval_s = DEFAULT_INTERVAL_S;
        json_append_printf(reader->warnings,
                           "it has no times, so rows are taken to be 5 s apart, as is turbostat's "
                           "default; --interval gives another spacing");
    }
    self->step_s = self->interval_s;
    reader->time_s = (double)++self->intervals * self->interval_s;
}

/* Maps the kernel's package and core ids, which turbostat prints, to indices from 0. */
static void find_scopes(struct recording_reader *reader, struct turbostat_import *self,
                        size_t indices[SCOPE_KINDS])
{
    char core[96];
    const char *package = cell_named(reader, self, "Package");
    text_format(core, sizeof core, "%s %s %s", package, cell_named(reader, self, "Die"),
                cell_named(reader, self, "Core"));
    indices[SCOPE_PACKAGE] = ordinal_of(&self->packages, package);
    indices[SCOPE_CORE] =
        *cell_named(reader, self, "Core") ? ordinal_of(&self->cores, core) : indices[SCOPE_CPU];
    ordinal_of(&self->cpus, cell_named(reader, self, "CPU"));
    reader->metadata.cpu_count = json_object_size(self->cpus);
}

/* `indices` is NULL for the summary, which keeps even the columns that we have no name for. */
static int read_cell(struct recording_reader *reader, const struct turbostat_import *self,
                     size_t column, const size_t *indices)
{
    const char *heading = self->header.items[column];
    const struct column_mapping *known = find_mapping(heading);
    double value;
    if ((indices ? !known || !known->quantity : has_word(NOT_METERS, heading)) ||
        !parse_double(reader->cells.items[column], &value))
        return 0;

    char name[METER_NAME_SIZE];
    if (indices)
        meter_name(name, (struct scope){known->scope, (unsigned)indices[known->scope]},
                   known->quantity);
    else
        meter_name(name, SYSTEM_SCOPE, known ? known->in_summary : heading);
    int index = reader_meter(reader, name, "turbostat");
    if (index < 0)
        return index;

    struct meter_record *meter = &reader->meters[index];
    if (!known)
        text_copy(meter->unit, sizeof meter->unit,
                  strchr(heading, '%')         ? "%"
                  : ends_with(heading, "MHz")  ? "MHz"
                  : ends_with(heading, "Watt") ? "W"
                                               : "");
    if (known && ends_with(heading, "_J"))
        value = self->step_s > 0 ? value / self->step_s : NAN;
    if (!indices && strcmp(heading, "TSC_MHz") == 0 && !reader->metadata.base_mhz)
        reader->metadata.base_mhz = 10 * round(value / 10);
    reader_emit(reader, (size_t)index, reader->time_s, value);
    return 0;
}

static int read_row(struct recording_reader *reader, void *state, char *line)
{
    struct turbostat_import *self = state;
    const struct cells *cells = &reader->cells;
    if (parse_header(self, line))
        return 0;
    cells_split(&reader->cells, line, self->delimiter);
    if (!is_row(cells) || cells->count > self->header.count) {
        if (cells->count > 0)
            reader_skip(reader, &reader->skipped_lines, cells->items[0]);
        return 0;
    }

    /* With no CPU column, the summary is the row that starts with a dash or follows a header. */
    uint64_t cpu = 0;
    const char *label = cell_named(reader, self, "CPU");
    bool is_cpu = parse_u64(label, &cpu);
    bool has_label = *cell_named(reader, self, "Core") || *cell_named(reader, self, "Package");
    if (!*label && has_label && !self->after_header && strcmp(cells->items[0], "-") != 0)
        return 0;
    if (!is_cpu || self->after_header)
        begin_interval(reader, self);
    self->after_header = false;

    size_t indices[SCOPE_KINDS] = {[SCOPE_CPU] = cpu};
    if (is_cpu)
        find_scopes(reader, self, indices);
    for (size_t i = 0; i < cells->count; i++) {
        int result = read_cell(reader, self, i, is_cpu ? indices : NULL);
        if (result < 0)
            return result;
    }
    return 1;
}

static void release(void *state)
{
    struct turbostat_import *self = state;
    free(self->header_line);
    free(self->header.items);
    json_decref(self->packages);
    json_decref(self->cores);
    json_decref(self->cpus);
}

const struct importer turbostat_importer = {
    .state_size = sizeof(struct turbostat_import),
    .recognise = recognise,
    .read = read_row,
    .release = release,
};
