/* Finds a board's sections, and keeps one handle for each meter name. */
#include "board/board.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "board/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_SECTIONS = 256 };

struct problem {
    int code;
    char text[ERROR_TEXT_SIZE];
};

struct section_list {
    struct section **items;
    size_t count;
};

struct prony_board {
    char *directory; /* NULL for the default places */
    bool is_private;
    struct section_list sections;
    struct prony_meter **meters; /* sorted by name */
    size_t meter_count;
    struct problem *problems;
    size_t problem_count;
};

struct scan {
    struct prony_board *board;
    struct section_list found;
    bool changed;
};

const char *prony_last_error(void)
{
    return error_text();
}

static void note_problem(struct prony_board *board, int code)
{
    if (board->problem_count >= MAX_SECTIONS)
        return;
    struct problem *problem = APPEND(board->problems, board->problem_count);
    if (problem) {
        problem->code = code;
        text_copy(problem->text, sizeof problem->text, error_text());
    }
}

/* Takes the section out of the board's list if this file is already open. */
static struct section *take_open_section(struct prony_board *board, int directory_fd,
                                         const char *name)
{
    struct stat file;
    if (fstatat(directory_fd, name, &file, AT_SYMLINK_NOFOLLOW) < 0)
        return NULL;
    for (size_t i = 0; i < board->sections.count; i++) {
        struct section *section = board->sections.items[i];
        if (section && section->device == file.st_dev && section->inode == file.st_ino) {
            board->sections.items[i] = NULL;
            return section;
        }
    }
    return NULL;
}

static int scan_section(struct scan *scan, int directory_fd, const struct stat *directory,
                        const char *name)
{
    if (scan->found.count == MAX_SECTIONS)
        return fail(-E2BIG, "a board holds at most %d sections", MAX_SECTIONS);
    struct section **place = APPEND(scan->found.items, scan->found.count);
    if (!place)
        return fail_no_memory();

    if ((*place = take_open_section(scan->board, directory_fd, name))) {
        scan->changed |= section_check_writer(*place);
        return 0;
    }
    int status = section_open(directory_fd, directory, name, place);
    if (status < 0)
        scan->found.count--;
    else
        scan->changed = true;
    return status;
}

static int is_section_name(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && ends_with(entry->d_name, SECTION_SUFFIX);
}

static void scan_directory(struct scan *scan, const char *path)
{
    struct stat directory;
    int fd = board_directory_open(path, &directory);
    if (fd < 0) {
        if (fd != -ENOENT || scan->board->directory)
            note_problem(scan->board, fd);
        return;
    }

    struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, is_section_name, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        int status = scan_section(scan, fd, &directory, name);
        if (status < 0 && status != -ENOENT)
            note_problem(scan->board, fail(status, "%s/%s: %s", path, name, error_text()));
        free(entries[i]);
    }
    free(entries);
    close(fd);
}

static int compare_meters(const void *a, const void *b)
{
    return strverscmp((*(struct prony_meter *const *)a)->record.name,
                      (*(struct prony_meter *const *)b)->record.name);
}

static int compare_name_to_meter(const void *name, const void *meter)
{
    return strverscmp(name, (*(struct prony_meter *const *)meter)->record.name);
}

static struct prony_meter *find_among(struct prony_meter **meters, size_t count, const char *name)
{
    struct prony_meter **found =
        count ? bsearch(name, meters, count, sizeof *meters, compare_name_to_meter) : NULL;
    return found ? *found : NULL;
}

/* If two sections have one name: prefer a running writer, then quality, then rate. */
static bool is_better(const struct prony_meter *candidate, const struct prony_meter *current)
{
    if (!current->section)
        return true;
    if (candidate->section->dead != current->section->dead)
        return current->section->dead;
    if (candidate->record.quality != current->record.quality)
        return candidate->record.quality < current->record.quality;
    return candidate->period_ns < current->period_ns;
}

static int bind_meter(struct prony_board *board, size_t sorted, const struct prony_meter *candidate)
{
    struct prony_meter *meter = find_among(board->meters, sorted, candidate->record.name);
    if (!meter) {
        struct prony_meter **place = APPEND(board->meters, board->meter_count);
        if (!place)
            return fail_no_memory();
        if (!(meter = *place = calloc(1, sizeof *meter))) {
            board->meter_count--;
            return fail_no_memory();
        }
    }
    if (is_better(candidate, meter))
        *meter = *candidate;
    return 0;
}

static int bind_section(struct prony_board *board, const struct section *section)
{
    const struct meter_record *columns = section->meters;
    size_t sorted = board->meter_count;
    uint64_t our_offset_ns = board->is_private ? 0 : (uint64_t)time_namespace_offset_ns();
    int status = 0;

    for (size_t i = 0; i < section->copy->ring_count; i++) {
        const struct ring_record *ring = &section->rings[i];
        for (size_t column = 0; status == 0 && column < ring->meter_count; column++) {
            struct prony_meter candidate = {
                .section = section,
                .ring = ring_at(section->header, ring),
                .column = column,
                .period_ns = ring->period_ns,
                .columns = columns,
                .record = columns[column],
            };
            candidate.ring.time_shift_ns = our_offset_ns - (uint64_t)section->copy->time_offset_ns;
            if (candidate.record.scope < SCOPE_KINDS) /* else a later version has added it */
                status = bind_meter(board, sorted, &candidate);
        }
        columns += ring->meter_count;
    }
    if (board->meter_count > sorted)
        qsort(board->meters, board->meter_count, sizeof *board->meters, compare_meters);
    return status;
}

static int bind_meters(struct prony_board *board)
{
    int status = 0;
    for (size_t i = 0; i < board->meter_count; i++)
        board->meters[i]->section = NULL;
    for (size_t i = 0; status == 0 && i < board->sections.count; i++)
        status = bind_section(board, board->sections.items[i]);
    return status;
}

/* Returns whether any section was closed. */
static bool close_sections(struct section_list *list)
{
    bool any = false;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i]) {
            section_close(list->items[i]);
            any = true;
        }
    }
    free(list->items);
    return any;
}

int prony_board_refresh(struct prony_board *board)
{
    if (board->is_private)
        return 0;

    struct scan scan = {.board = board};
    char own[PATH_SIZE];
    board->problem_count = 0;
    if (board->directory) {
        scan_directory(&scan, board->directory);
    } else if (sysroot_is_live()) {
        scan_directory(&scan, SYSTEM_BOARD);
        if (user_directory(own, sizeof own, false) == 0)
            scan_directory(&scan, own);
    }

    scan.changed |= close_sections(&board->sections);
    board->sections = scan.found;
    if (!scan.changed)
        return 0;
    int status = bind_meters(board);
    return status < 0 ? status : 1;
}

static int finish_opening(struct prony_board *board, int status, struct prony_board **result)
{
    if (status < 0) {
        prony_board_close(board);
        return status;
    }
    *result = board;
    return 0;
}

int prony_board_open(const char *directory, struct prony_board **result)
{
    struct prony_board *board = calloc(1, sizeof *board);
    if (!board)
        return fail_no_memory();

    directory = board_named(directory);
    bool named = !directory || (board->directory = strdup(directory));
    int status = named ? prony_board_refresh(board) : fail_no_memory();
    if (status >= 0 && board->sections.count == 0 && board->problem_count > 0)
        status = fail(board->problems[0].code, "%s", board->problems[0].text);
    return finish_opening(board, status, result);
}

int board_add_writer(struct prony_board *board, const struct section_writer *writer)
{
    struct section **place = APPEND(board->sections.items, board->sections.count);
    int status = place ? section_adopt(section_writer_header(writer), place) : fail_no_memory();
    return status < 0 ? status : bind_meters(board);
}

int board_open_writer(const struct section_writer *writer, struct prony_board **result)
{
    struct prony_board *board = calloc(1, sizeof *board);
    if (!board)
        return fail_no_memory();
    board->is_private = true;
    return finish_opening(board, board_add_writer(board, writer), result);
}

void prony_board_close(struct prony_board *board)
{
    if (!board)
        return;
    close_sections(&board->sections);
    for (size_t i = 0; i < board->meter_count; i++)
        free(board->meters[i]);
    free(board->meters);
    free(board->problems);
    free(board->directory);
    free(board);
}

const struct section *board_section(const struct prony_board *board, size_t index)
{
    return index < board->sections.count ? board->sections.items[index] : NULL;
}

size_t board_meter_count(const struct prony_board *board)
{
    return board->meter_count;
}

const struct prony_meter *prony_board_meter(const struct prony_board *board, size_t index)
{
    return index < board->meter_count ? board->meters[index] : NULL;
}

const char *prony_board_problem(const struct prony_board *board, size_t index)
{
    return index < board->problem_count ? board->problems[index].text : NULL;
}

const struct prony_meter *prony_board_find(const struct prony_board *board, const char *name)
{
    return find_among(board->meters, board->meter_count, name);
}
