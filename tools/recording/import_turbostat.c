/* turbostat prints, for each interval, a header, a summary and a line for each CPU. A core's and a
 * package's figures are on the line of their first CPU. With --Summary it prints one header, and
 * then only the summaries. Any column may be hidden, including those that name the CPU. */
#include "recording/reader.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "board/naming.h"
#include "util/alloc.h"

#define DEFAULT_INTERVAL_S 5.0
#define TIME_COLUMN        "Time_Of_Day_Seconds"
#define NOT_METERS         TIME_COLUMN " usec Package Die Node L3 Core CPU APIC X2APIC"

/* The first match counts. A column with no quantity keeps its own name. */
static const struct column_mapping {
    const char *glob;
    enum scope_kind scope;
    const char *quantity, *in_summary;
} column_mappings[] = {
    {"Busy%", SCOPE_CPU, "busy_pct", "busy_pct"},
    {"%Busy", SCOPE_CPU, "busy_pct", "busy_pct"},
    {"Bzy_MHz", SCOPE_CPU, "clock_mhz", "clock_mhz"},
    {"IPC", SCOPE_CPU, "instructions_per_cycle", "instructions_per_cycle"},
    {"TSC_MHz", SCOPE_CPU, "tsc_mhz", "tsc_mhz"},
    {"CoreTmp", SCOPE_CORE, "temp_c", "core_temp_c"},
    {"PkgTmp", SCOPE_PACKAGE, "temp_c", "temp_c"},
    {"PkgWatt", SCOPE_PACKAGE, "power_w", "package_power_w"},
    {"Pkg_J", SCOPE_PACKAGE, "power_w", "package_power_w"},
    {"RAMWatt", SCOPE_PACKAGE, "dram_power_w", "dram_power_w"},
    {"RAM_J", SCOPE_PACKAGE, "dram_power_w", "dram_power_w"},
    {"CorWatt", SCOPE_CORE, "power_w", "core_power_w"},
    {"Cor_J", SCOPE_CORE, "power_w", "core_power_w"},
    {"CPU%c[2-9]*", SCOPE_CORE},
    {"Core*", SCOPE_CORE},
    {"Mod%*", SCOPE_CORE},
    {"P[Kk][Gg%]*", SCOPE_PACKAGE},
    {"*GFX*", SCOPE_PACKAGE},
    {"[RS]AM*", SCOPE_PACKAGE},
    {"S[Yy][Ss]*", SCOPE_PACKAGE},
    {"*%C0", SCOPE_PACKAGE},
    {"*LPI", SCOPE_PACKAGE},
    {"U*MHz*", SCOPE_PACKAGE},
    {"*", SCOPE_CPU},
};

struct turbostat_column {
    struct column_mapping mapping;
    bool is_meter, is_energy;
};

struct turbostat_import {
    char *header_line;
    struct cells header;
    struct turbostat_column *columns;
    char delimiter;
    bool after_header;
    bool has_cpu_rows;           /* even where no column says so */
    double interval_s, base_mhz; /* as the file states them; else 0 */
    size_t intervals;
    size_t row, packages_seen; /* within the interval */
    bool warned_of_order, warned_of_limit;
    json_t *packages, *cores, *cpus;
};

static const struct column_mapping *find_mapping(const char *column)
{
    const struct column_mapping *mapping = column_mappings;
    while (!matches_globs((const char *[]){mapping->glob, NULL}, column))
        mapping++;
    return mapping;
}

static bool is_header(const char *line)
{
    line += strspn(line, " \t");
    if ((*line >= '0' && *line <= '9') || *line == '-' || strpbrk(line, ",;:=\""))
        return false;
    for (const struct column_mapping *known = column_mappings; known->quantity; known++)
        if (has_word(line, known->glob) && strcmp(known->glob, "IPC") != 0)
            return true;
    return false;
}

static void parse_header(struct turbostat_import *self, const char *line)
{
    free(self->header_line);
    free(self->columns);
    self->header_line = must(strdup(line + strspn(line, " \t")));
    self->delimiter = strchr(self->header_line, '\t') ? '\t' : ' ';
    cells_split(&self->header, self->header_line, self->delimiter);
    self->columns = must(calloc(self->header.count, sizeof *self->columns));
    self->after_header = true;

    bool among_packages = false;
    for (size_t i = 0; i < self->header.count; i++) {
        const char *heading = self->header.items[i];
        struct turbostat_column *column = &self->columns[i];
        *column = (struct turbostat_column){*find_mapping(heading), !has_word(NOT_METERS, heading),
                                            ends_with(heading, "_J")};
        /* AMD measures each core, and Intel all the cores of a package together. */
        if (among_packages && has_word("CorWatt Cor_J", heading))
            column->mapping =
                (struct column_mapping){heading, SCOPE_PACKAGE, "core_power_w", "core_power_w"};
        among_packages |= column->mapping.scope == SCOPE_PACKAGE;
    }
}

/* Takes the header, or the line "10.000000 sec" that follows a command's run. */
static bool parse_heading(struct turbostat_import *self, const char *line)
{
    double seconds;
    const char *rest = line;
    if (scan_double(&rest, &seconds) && strcmp(rest, " sec") == 0)
        self->interval_s = seconds;
    else if (is_header(line))
        parse_header(self, line);
    else
        return false;
    return true;
}

static bool is_row(const struct cells *cells)
{
    double value;
    const char *first = cell_at(cells, 0);
    return strcmp(first, "-") == 0 || parse_double(first, &value);
}

/* Empty where turbostat did not print that column. */
static const char *cell_named(const struct turbostat_import *self, const struct cells *row,
                              const char *name)
{
    for (size_t i = 0; i < self->header.count; i++)
        if (strcmp(self->header.items[i], name) == 0)
            return cell_at(row, i);
    return "";
}

static double number_named(const struct turbostat_import *self, const struct cells *row,
                           const char *name, const char *other_name)
{
    double value;
    return parse_double(cell_named(self, row, name), &value) ||
                   parse_double(cell_named(self, row, other_name), &value)
               ? value
               : NAN;
}

/* Looks ahead from the first row, to see whether it is the summary of the rows that follow it, and
 * when the next interval ends. */
static void look_ahead(const struct recording_reader *reader, struct turbostat_import *self)
{
    const struct cells *first = &reader->cells;
    double first_s = number_named(self, first, TIME_COLUMN, ""), next_s = NAN;
    double rows = 0, busy = 0, watts = 0;
    bool is_ragged = false, has_next_header = false;
    char *text =
        must(strndup(lines_ahead(&reader->lines), lines_whole_length(&reader->lines, SIZE_MAX)));
    struct cells row = {0};
    for (char *rest = text; rest && isnan(next_s);) {
        char *line = strsep(&rest, "\r\n");
        has_next_header |= is_header(line);
        cells_split(&row, line, self->delimiter);
        if (!is_row(&row))
            continue;
        double time_s = number_named(self, &row, TIME_COLUMN, "");
        bool is_labelled = number_named(self, &row, "CPU", "Core") >= 0;
        if (time_s > first_s && (has_next_header || !is_labelled))
            next_s = time_s;
        if (has_next_header || time_s > first_s)
            continue;
        rows++;
        is_ragged |= row.count < first->count || time_s <= first_s;
        busy += number_named(self, &row, "Busy%", "%Busy");
        watts += number_named(self, &row, "PkgWatt", "Pkg_J");
    }
    free(row.items);
    free(text);

    double busy_error = fabs(number_named(self, first, "Busy%", "%Busy") - busy / rows);
    double watts_error = fabs(number_named(self, first, "PkgWatt", "Pkg_J") / watts - 1);
    self->has_cpu_rows =
        is_ragged || (rows > 1 && (!isnan(watts_error)  ? watts_error < 0.02
                                   : !isnan(busy_error) ? busy_error < 0.02 + has_next_header
                                                        : has_next_header));
    if (!(self->interval_s > 0) && next_s > first_s)
        self->interval_s = next_s - first_s;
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
    if (parse_heading(self, line) || !self->header_line)
        return 0;

    cells_split(&reader->cells, line, self->delimiter);
    if (!is_row(&reader->cells))
        return 0;
    look_ahead(reader, self);
    reader->skipped[SKIPPED_LINE].count = 0; /* the preamble may have passed for a table */
    reader->metadata.format = "turbostat";
    reader->metadata.base_mhz = self->base_mhz;
    reader->has_interval_means = true;
    return 1;
}

/* Time 0 is the start of the first interval. */
static void begin_interval(struct recording_reader *reader, struct turbostat_import *self)
{
    if (reader->options.interval_ns)
        self->interval_s = seconds_of(reader->options.interval_ns);
    if (!(self->interval_s > 0)) {
        self->interval_s = DEFAULT_INTERVAL_S;
        reader_warn(reader, "it does not give its interval, so rows are taken to be 5 s apart, as "
                            "is turbostat's default; --interval gives another spacing");
    }
    bool is_first = self->intervals++ == 0;
    double now_s = number_named(self, &reader->cells, TIME_COLUMN, "");
    if (is_first)
        reader->metadata.origin_s = now_s - self->interval_s;
    now_s -= reader->metadata.origin_s;
    double before_s = is_first ? 0 : reader->time_s;
    reader->time_s = isnan(now_s) ? before_s + self->interval_s : now_s;

    /* Far more than the interval has passed where the logs of two runs were joined. */
    reader->interval_s = reader->time_s - before_s;
    if (reader->interval_s > 10 * self->interval_s)
        reader->interval_s = self->interval_s;
    self->row = self->packages_seen = 0;
}

/* Where a row's figures belong. */
struct turbostat_place {
    size_t indices[SCOPE_KINDS];
    char core_note[64];
};

/* Maps the kernel's package and core ids, which turbostat prints, to indices from 0. */
static void find_place(struct recording_reader *reader, struct turbostat_import *self,
                       struct turbostat_place *place)
{
    const struct cells *row = &reader->cells;
    uint64_t cpu = self->row++;
    if (!parse_u64(cell_named(self, row, "CPU"), &cpu) && !self->warned_of_order) {
        reader_warn(reader,
                    "it has no CPU column, so CPUs are numbered in the order of their rows");
        self->warned_of_order = true;
    }
    bool begins_package = false;
    for (size_t i = 0; i < row->count; i++)
        begins_package |= self->columns[i].mapping.scope == SCOPE_PACKAGE && *row->items[i];
    self->packages_seen += begins_package || !self->packages_seen;

    char package[24], key[96];
    const char *core = cell_named(self, row, "Core"), *die = cell_named(self, row, "Die");
    if (!text_copy(package, sizeof package, cell_named(self, row, "Package")) || !*package)
        text_format(package, sizeof package, "%zu", self->packages_seen - 1);
    text_format(key, sizeof key, "%s %s %s", package, die, core);
    place->indices[SCOPE_CPU] = cpu;
    place->indices[SCOPE_PACKAGE] = ordinal_of(&self->packages, package);
    place->indices[SCOPE_CORE] = *core ? ordinal_of(&self->cores, key) : cpu;
    if (*core)
        text_format(place->core_note, sizeof place->core_note,
                    "turbostat's Package %.8s, Core %.8s, CPU %u", package, core, (unsigned)cpu);
    else
        text_format(place->core_note, sizeof place->core_note, "the core of CPU %u", (unsigned)cpu);

    text_format(key, sizeof key, "%u", (unsigned)cpu);
    ordinal_of(&self->cpus, key);
    reader->metadata.cpu_count = json_object_size(self->cpus);
}

static const char *unit_of_heading(const char *heading)
{
    if (strchr(heading, '%'))
        return "%";
    if (strstr(heading, "MHz"))
        return "MHz";
    return ends_with(heading, "Watt") || ends_with(heading, "_J") ? "W" : "";
}

/* On a very large machine, the minor columns must leave room for the major ones. */
static bool has_room_for(struct recording_reader *reader, struct turbostat_import *self,
                         const char *name)
{
    if (reader->meter_count < READER_MAX_METERS / 2 || json_object_get(reader->indices, name))
        return true;
    if (!self->warned_of_limit)
        reader_warn(reader,
                    "left out %s and the minor columns of later CPUs, to stay within the "
                    "limit of %d meters",
                    name, READER_MAX_METERS);
    self->warned_of_limit = true;
    return false;
}

/* `place` is NULL for the summary. */
static int read_cell(struct recording_reader *reader, struct turbostat_import *self, size_t index,
                     const struct turbostat_place *place)
{
    const char *heading = self->header.items[index], *cell = reader->cells.items[index];
    const struct column_mapping *mapping = &self->columns[index].mapping;
    double value;
    if (!parse_double(cell, &value)) {
        if (!cell_is_unknown(cell))
            reader_skip(reader, &reader->skipped[SKIPPED_CELL], cell);
        return 0;
    }

    char name[METER_NAME_SIZE];
    const char *quantity = place ? mapping->quantity : mapping->in_summary;
    meter_name(name,
               place ? (struct scope){mapping->scope, (unsigned)place->indices[mapping->scope]}
                     : SYSTEM_SCOPE,
               quantity ? quantity : heading);
    if (!quantity && !has_room_for(reader, self, name))
        return 0;
    size_t known = reader->meter_count;
    int meter = reader_meter(reader, name, "turbostat");
    if (meter < 0)
        return meter;

    struct meter_record *record = &reader->meters[meter];
    if (reader->meter_count > known && !quantity)
        text_copy(record->unit, sizeof record->unit, unit_of_heading(heading));
    if (reader->meter_count > known && place && mapping->scope == SCOPE_CORE)
        copy_as_utf8(record->note, sizeof record->note, place->core_note);
    if (self->columns[index].is_energy)
        value = reader->interval_s > 0 ? value / reader->interval_s : NAN;
    if (!place && !reader->metadata.base_mhz && strcmp(heading, "TSC_MHz") == 0)
        reader->metadata.base_mhz = 10 * round(value / 10);
    reader_emit(reader, (size_t)meter, reader->time_s, value);
    return 0;
}

/* The summary has a dash where the other rows have a CPU, a core or a package. With none of those
 * columns, it is the first row after a header. */
static bool is_summary(const struct turbostat_import *self, const struct cells *row)
{
    static const char *const labels[] = {"CPU", "Core", "Package"};
    for (size_t i = 0; i < LENGTH(labels); i++)
        if (*cell_named(self, row, labels[i]))
            return strcmp(cell_named(self, row, labels[i]), "-") == 0;
    return self->after_header || !self->has_cpu_rows;
}

static int read_row(struct recording_reader *reader, void *state, char *line)
{
    struct turbostat_import *self = state;
    const struct cells *cells = &reader->cells;
    if (parse_heading(self, line))
        return 0;
    cells_split(&reader->cells, line, self->delimiter);
    if (!is_row(cells) || cells->count > self->header.count) {
        if (cells->count > 0)
            reader_skip(reader, &reader->skipped[is_row(cells) ? SKIPPED_WIDE_ROW : SKIPPED_LINE],
                        cells->items[0]);
        return 0;
    }

    struct turbostat_place place = {0};
    bool is_cpu = !is_summary(self, cells);
    if (!is_cpu || self->after_header)
        begin_interval(reader, self);
    self->after_header = false;
    if (is_cpu)
        find_place(reader, self, &place);
    for (size_t i = 0; i < cells->count; i++) {
        int result =
            self->columns[i].is_meter ? read_cell(reader, self, i, is_cpu ? &place : NULL) : 0;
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
    free(self->columns);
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
