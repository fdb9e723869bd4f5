#include "recording/csv_layout.h"

#include "base/text.h"
#include "recording/units.h"
#include "util/alloc.h"
#include "util/hash_index.h"

enum { MAX_PREVIEW_ROWS = 20000, MAX_CANDIDATES = 32 };

/* Names of columns that identify something. A column "cpu" may also be a load, though. */
#define IDENTIFIERS "id index idx uuid pid tid serial"
#define DEVICES                                                                                    \
    "series sensor entity metric gpu device dev iface interface host hostname channel outlet "     \
    "zone domain"
#define KEY_NAMES                                                                                  \
    IDENTIFIERS " " DEVICES " cpu core socket package node die name port instance rank"

void preview_open(struct csv_preview *preview, char *text, const struct csv_header *header,
                  struct time_column time)
{
    *preview = (struct csv_preview){.text = text, .decimal_mark = time.decimal_mark};
    while (text && preview->count < MAX_PREVIEW_ROWS) {
        struct cells cells = {0};
        cells_split(&cells, strsep(&text, "\r\n"), header->delimiter);
        if (time_column_read(&time, &cells) > 0) {
            *PUSH(preview->rows, preview->count) = (struct preview_row){cells, time.time_s};
            continue;
        }
        if (is_like_header(header, &cells) && !repeats_header(header, &cells))
            text = NULL;
        free(cells.items);
    }
}

void preview_close(struct csv_preview *preview)
{
    for (size_t i = 0; i < preview->count; i++)
        free(preview->rows[i].cells.items);
    free(preview->rows);
    free(preview->text);
}

/* Numbers each row's series in order of appearance, and returns how many there are. */
static size_t assign_series(struct csv_preview *preview, const size_t *columns, size_t count)
{
    struct hash_index index = {0};
    uint32_t distinct = 0;
    for (struct preview_row *row = preview->rows; row < preview->rows + preview->count; row++) {
        uint64_t hash = 0;
        for (size_t i = 0; i < count; i++)
            hash = hash_text(hash + 1, cell_at(&row->cells, columns[i]));
        uint32_t *series = hash_index_at(&index, hash, 1);
        *series = *series == NONE ? distinct++ : *series;
        row->series = *series;
    }
    hash_index_free(&index);
    return distinct;
}

/* The rows that are no later than the one before them in their series, if these are the keys. */
static size_t count_overlaps(struct csv_preview *preview, const size_t *columns, size_t count)
{
    double *latest_s = must(calloc(assign_series(preview, columns, count) + 1, sizeof *latest_s));
    size_t overlaps = 0, seen = 0;
    for (struct preview_row *row = preview->rows; row < preview->rows + preview->count; row++) {
        if (row->series == seen)
            seen++;
        else
            overlaps += row->time_s <= latest_s[row->series];
        latest_s[row->series] = row->time_s;
    }
    free(latest_s);
    return overlaps;
}

/* A program that polls several devices writes a burst of rows, with times a little apart. Where
 * that is so throughout, gives each burst one time and returns its number of rows; else 0. */
static size_t align_bursts(struct csv_preview *preview)
{
    struct preview_row *rows = preview->rows;
    size_t count = preview->count, size = 1, misfits = 0;
    if (count < 4)
        return 0;
    double mean_step_s = (rows[count - 1].time_s - rows[0].time_s) / (double)(count - 1);
    while (size < count && fabs(rows[size].time_s - rows[size - 1].time_s) <= mean_step_s / 2)
        size++;
    if (size < 2 || 2 * size > count)
        return 0;
    for (size_t i = size; i < count; i += size) {
        size_t last = (i + size < count ? i + size : count) - 1;
        double spread_s = fmax(fabs(rows[i - 1].time_s - rows[i - size].time_s),
                               fabs(rows[last].time_s - rows[i].time_s));
        misfits += rows[i].time_s - rows[i - 1].time_s <= 2 * spread_s;
    }
    if (misfits > count / size / 10)
        return 0;
    for (size_t i = 0; i < count; i++)
        rows[i].time_s = rows[i - i % size].time_s;
    return size;
}

static double number_at(const struct csv_preview *preview, size_t row, size_t column)
{
    double value;
    const char *cell = cell_at(&preview->rows[row].cells, column);
    return cell_number(cell, preview->decimal_mark, &value) ? value : NAN;
}

/* Whether some column is far more like the row a burst earlier than like the row just before. */
static bool values_alternate(const struct csv_preview *preview, size_t burst,
                             const struct time_column *time)
{
    for (size_t column = 0; column < preview->rows[0].cells.count; column++) {
        double adjacent = 0, periodic = 0;
        for (size_t i = burst; i < preview->count; i++) {
            double value = number_at(preview, i, column);
            adjacent += fmax(fabs(value - number_at(preview, i - 1, column)), 0);
            periodic += fmax(fabs(value - number_at(preview, i - burst, column)), 0);
        }
        if ((int)column != time->index && periodic < adjacent / 2)
            return true;
    }
    return false;
}

enum cell_kinds { ALL_WHOLE_NUMBERS, MOSTLY_TEXT, MEASUREMENTS };

static enum cell_kinds kinds_in(const struct csv_preview *preview, size_t column)
{
    size_t whole = 0, text = 0;
    for (size_t i = 0; i < preview->count; i++) {
        const char *cell = cell_at(&preview->rows[i].cells, column);
        struct parsed_unit unit;
        double value;
        const char *rest = cell_number(cell, preview->decimal_mark, &value);
        if (rest && !*rest)
            whole += !strpbrk(cell, ".,");
        else if (rest)
            text += !unit_parse(rest + strspn(rest, " "), &unit);
        else
            text += !cell_is_unknown(cell) && !cell_boolean(cell, &value);
    }
    return 2 * text > preview->count        ? MOSTLY_TEXT
           : whole + text == preview->count ? ALL_WHOLE_NUMBERS
                                            : MEASUREMENTS;
}

/* Whether the series of the last assign_series() come round in a fixed order. */
static bool takes_turns(const struct csv_preview *preview, size_t distinct)
{
    size_t misfits = 0;
    for (size_t i = distinct; i < preview->count; i++)
        misfits += preview->rows[i].series != preview->rows[i - distinct].series;
    return preview->count >= 2 * distinct && misfits <= preview->count / 10;
}

/* Whether the column numbers the rows of each time, from 0 or 1. */
static bool numbers_rows(const struct csv_preview *preview, size_t column)
{
    double first = number_at(preview, 0, column), expected = first;
    for (size_t i = 1; i < preview->count; i++) {
        expected = preview->rows[i].time_s == preview->rows[i - 1].time_s ? expected + 1 : first;
        if (number_at(preview, i, column) != expected)
            return false;
    }
    return first == 0 || first == 1;
}

enum key_rank { NOT_A_KEY, POSSIBLE_KEY, NAMED_KEY, CERTAIN_KEY };

static enum key_rank rank_key(struct csv_preview *preview, size_t column, const char *name,
                              size_t overlaps)
{
    bool is_named = name_has_word(name, KEY_NAMES);
    enum cell_kinds kinds = *unit_of_column(name).name || !(is_named || overlaps)
                                ? MEASUREMENTS
                                : kinds_in(preview, column);
    if (kinds == ALL_WHOLE_NUMBERS && !is_named && numbers_rows(preview, column))
        return POSSIBLE_KEY;
    if (kinds == ALL_WHOLE_NUMBERS && !name_has_word(name, IDENTIFIERS) &&
        !name_has_only(name, KEY_NAMES " no num number"))
        return NOT_A_KEY; /* such as cpu_usage */
    size_t distinct = kinds == MEASUREMENTS ? 0 : assign_series(preview, &column, 1);
    size_t times = preview->count - overlaps;
    if (distinct < 2 || (distinct == preview->count && !(is_named && times == 1)))
        return NOT_A_KEY;

    bool in_turn = takes_turns(preview, distinct);
    bool recurs = 2 * distinct <= preview->count, identifies = name_has_word(name, IDENTIFIERS);
    if ((is_named && in_turn && (kinds == MOSTLY_TEXT || preview->count > 4 * distinct)) ||
        (recurs && name_has_word(name, DEVICES) && (kinds == MOSTLY_TEXT || identifies)))
        return CERTAIN_KEY;
    if (kinds == MOSTLY_TEXT)
        return is_named ? NAMED_KEY : recurs ? POSSIBLE_KEY : NOT_A_KEY;

    /* Unlike the values of a measurement, each of a key's recurs all through the file. */
    bool is_dense = distinct * (overlaps > distinct ? times : 1) <= 2 * preview->count &&
                    distinct <= overlaps + 1;
    return is_named && (in_turn || (identifies && recurs) || is_dense) ? NAMED_KEY : NOT_A_KEY;
}

struct key_candidates {
    size_t columns[MAX_CANDIDATES], count;
    enum key_rank ranks[MAX_CANDIDATES];
};

/* Removes the columns of one rank that the others make redundant, or else all of that rank. */
static void prune(struct csv_preview *preview, struct key_candidates *all, enum key_rank rank,
                  bool only_redundant)
{
    for (size_t i = all->count; i-- > 0;) {
        struct key_candidates rest = *all;
        rest.count--;
        memmove(&rest.columns[i], &rest.columns[i + 1], (rest.count - i) * sizeof *rest.columns);
        memmove(&rest.ranks[i], &rest.ranks[i + 1], (rest.count - i) * sizeof *rest.ranks);
        size_t (*measure)(struct csv_preview *, const size_t *, size_t) =
            rank == CERTAIN_KEY ? assign_series : count_overlaps;
        if (all->ranks[i] == rank &&
            (!only_redundant || measure(preview, rest.columns, rest.count) ==
                                    measure(preview, all->columns, all->count)))
            *all = rest;
    }
}

/* The keys are the fewest columns under which each series has one row at a time. */
static void infer_keys(struct csv_preview *preview, const struct cells *names,
                       const struct time_column *time, struct csv_keys *keys)
{
    struct key_candidates all = {0};
    size_t overlaps = count_overlaps(preview, NULL, 0);
    for (size_t i = 0; i < names->count && all.count < MAX_CANDIDATES; i++) {
        if ((int)i == time->index || (int)i == time->date_index)
            continue;
        all.columns[all.count] = i;
        all.ranks[all.count] = rank_key(preview, i, names->items[i], overlaps);
        all.count += all.ranks[all.count] != NOT_A_KEY;
    }

    /* A few equal times are a coarse clock's, and need no key to explain them. */
    bool needs_key = overlaps > preview->count / 4;
    for (size_t i = 1; i < preview->count; i++)
        needs_key |= preview->rows[i].time_s < preview->rows[i - 1].time_s;
    bool explains = needs_key && count_overlaps(preview, all.columns, all.count) <= overlaps / 10;
    prune(preview, &all, POSSIBLE_KEY, explains);
    prune(preview, &all, NAMED_KEY, explains);
    prune(preview, &all, CERTAIN_KEY, true);
    keys->count = all.count < MAX_KEYS ? all.count : MAX_KEYS;
    memcpy(keys->columns, all.columns, keys->count * sizeof *keys->columns);
}

static int take_given_key(const struct cells *names, const char *given, size_t burst,
                          struct csv_keys *keys)
{
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], given) != 0)
            continue;
        if (keys->count == MAX_KEYS)
            return fail(-E2BIG, "more keys than the limit of %d", MAX_KEYS);
        keys->columns[keys->count++] = i;
        return 0;
    }
    if (strcmp(given, "position") == 0 && !(keys->rotation = burst))
        return fail(-EINVAL, "--key position needs the same number of rows for each time");
    return has_word("position none", given) ? 0 : fail(-EINVAL, "no column is named '%s'", given);
}

int preview_find_keys(struct csv_preview *preview, const struct cells *names,
                      const struct time_column *time, const char *const *given,
                      struct csv_keys *keys)
{
    *keys = (struct csv_keys){0};
    size_t burst = align_bursts(preview);
    bool is_given = given && *given;
    for (; is_given && *given; given++)
        if (take_given_key(names, *given, burst, keys) < 0)
            return -EINVAL;
    if (!is_given)
        infer_keys(preview, names, time, keys);
    if (!is_given && !keys->count && burst && values_alternate(preview, burst, time))
        return fail(-EINVAL,
                    "each time has %zu rows, which look like different devices, but no column "
                    "names them; use --key COLUMN or --key position to separate them, or --key "
                    "none to average them",
                    burst);

    assign_series(preview, keys->columns, keys->count);
    for (size_t i = 0; keys->rotation && i < preview->count; i++)
        preview->rows[i].series = i % keys->rotation;
    return 0;
}

double preview_first_step_s(const struct csv_preview *preview)
{
    for (size_t i = 1; i < preview->count; i++)
        if (preview->rows[i].series == 0 && preview->rows[i].time_s > preview->rows[0].time_s)
            return preview->rows[i].time_s - preview->rows[0].time_s;
    return 0;
}

struct column_trend preview_trend(const struct csv_preview *preview, size_t column)
{
    struct column_trend trend = {0};
    size_t *latest = must(calloc(preview->count + 1, sizeof *latest)); /* row + 1, by series */
    for (size_t i = 0; i < preview->count; i++) {
        size_t *before = &latest[preview->rows[i].series];
        double value = number_at(preview, i, column);
        if (isnan(value))
            continue;
        double previous = *before ? number_at(preview, *before - 1, column) : value;
        trend.rises += value > previous;
        trend.falls += value < previous;
        trend.numbers++;
        trend.sum += value;
        *before = i + 1;
    }
    free(latest);
    return trend;
}
