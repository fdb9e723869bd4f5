#include "support/boards.h"

#include "base/text.h"
#include "support/check.h"

struct prony_writer *publish(const char *name, int meters, enum prony_kind kind, int64_t period_ns)
{
    struct prony_writer_options options = {sizeof options, scratch(), period_ns};
    struct prony_meter_options each = {.size = sizeof each, .kind = kind};
    struct prony_writer *writer;
    assert_ok(prony_writer_open(name, &options, &writer));
    for (int i = 0; i < meters; i++) {
        char meter[16];
        text_format(meter, sizeof meter, "m%d", i);
        require(prony_writer_add(writer, meter, &each) == i);
    }
    assert_ok(prony_writer_publish(writer));
    return writer;
}

void commit_multiples(struct prony_writer *writer, int meters, double value)
{
    for (int i = 0; i < meters; i++)
        assert_ok(prony_writer_set(writer, i, (i + 1) * value));
    assert_ok(prony_writer_commit(writer));
}

struct prony_board *open_scratch_board(void)
{
    struct prony_board *board;
    assert_ok(prony_board_open(scratch(), &board));
    return board;
}

const struct prony_meter *meter_named(const struct prony_board *board, const char *name)
{
    const struct prony_meter *meter = prony_board_find(board, name);
    require(meter);
    return meter;
}
