/* A board's section, through every kind of read. */
#include "fuzz.h"

#include "client/accumulator.h"
#include "output/table.h"
#include "serve/prometheus_name.h"

/* No mutation would get past the checksum. */
static void mend_checksum(struct section_header *header, size_t size)
{
    if (size >= sizeof *header &&
        descriptions_size(header->ring_count, header->meter_count) <= size)
        header->checksum = descriptions_checksum(header);
}

static void read_every_way(const struct prony_board *board, const struct prony_meter *meter)
{
    struct prony_reading reading;
    insist(prony_board_find(board, prony_meter_name(meter)) == meter);
    insist((prony_meter_read(meter, &reading) == 0) == !isnan(reading.value));
    insist(prony_meter_kind(meter) == PRONY_GAUGE || !(reading.value < 0));
    insist((prony_meter_average(meter, 1000000000, &reading) == 0) == !isnan(reading.value));
    insist(isnan(prony_meter_value(meter))); /* it has no writer */

    struct prony_cursor *cursor;
    insist(prony_cursor_open(meter, &cursor) == 0);
    for (int frames = 0; prony_cursor_next(cursor, &reading) == 1; frames++)
        insist(frames < 1 << 16);
    prony_cursor_close(cursor);

    struct prometheus_name metric;
    prometheus_name_of(&metric, &meter->record);
    print_family_header(nowhere(), &metric, &meter->record);
}

static void summarise(const struct prony_board *board)
{
    struct board_accumulator frames;
    struct figures figures = {0};
    insist(board_accumulator_open(&frames, board) == 0);
    board_accumulator_update(&frames);
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(board, i)); i++)
        figures_add(&figures, &meter->record,
                    summary_value(board_accumulator_find(&frames, meter->record.name)));
    figures_print(nowhere(), &figures);
    insist_on_json(figures_to_json(&figures));
    figures_free(&figures);
    board_accumulator_close(&frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *directory = fresh_directory();
    void *bytes = text_of(data, size);
    mend_checksum(bytes, size);
    plant("daemon.board", bytes, size);
    free(bytes);

    struct prony_board *board;
    if (!succeeds(prony_board_open(directory, &board)))
        return 0;
    for (size_t i = 0; prony_board_meter(board, i); i++)
        read_every_way(board, prony_board_meter(board, i));
    summarise(board);
    insist(prony_board_refresh(board) >= 0);
    prony_board_close(board);
    return 0;
}
