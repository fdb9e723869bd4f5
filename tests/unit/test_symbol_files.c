/* The text files that name code: /proc/kallsyms and perf maps. */
#include "support/check.h"

#include "base/file.h"
#include "symbols/kernel_symbols.h"
#include "symbols/perf_map.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct kernel_symbols read_listing(char *text)
{
    struct kernel_symbols symbols = {0};
    FILE *listing = fmemopen(text, strlen(text), "r");
    kernel_symbols_read(&symbols, listing);
    fclose(listing);
    return symbols;
}

static void check_symbol(const struct kernel_symbols *symbols, uint64_t address, const char *name,
                         const char *object)
{
    struct kernel_symbol symbol = kernel_symbols_find(symbols, address);
    assert_string_equal(symbol.name ? symbol.name : "none", name);
    assert_string_equal(symbol.object, object);
}

static void modules_and_bpf_programs_are_named(void **state)
{
    struct kernel_symbols symbols = read_listing((char[]){
        "0000000000001000 A irq_stack\n"
        "ffffffff81000000 T __memcpy\nffffffff81000000 T memcpy\nffffffff81000000 t local_alias\n"
        "ffffffff81010000 t schedule\nffffffff81010100 T _etext\nffffffff82000000 D jiffies\n"
        "ffffffffc0200000 t bpf_prog_1\t[bpf]\n"
        "ffffffffc0100400 t ext4_write\t[ext4]\nffffffffc0100000 t ext4_read\t[ext4]\n"});
    check_symbol(&symbols, 0xffffffff8100ffff, "memcpy", "[kernel]");
    check_symbol(&symbols, 0xffffffff81010000, "schedule", "[kernel]");
    check_symbol(&symbols, 0xffffffff81010108, "none", "[kernel]");
    check_symbol(&symbols, 0xffffffffc01003ff, "ext4_read", "[ext4]");
    check_symbol(&symbols, 0xffffffffc0100400, "ext4_write", "[ext4]");
    check_symbol(&symbols, 0xffffffffc0180000, "none", "[kernel]");
    check_symbol(&symbols, 0xffffffffc0200010, "bpf_prog_1", "[bpf]");
    kernel_symbols_free(&symbols);
}

static void hidden_addresses_name_nothing(void **state)
{
    struct kernel_symbols symbols =
        read_listing((char[]){"0000000000000000 T _stext\n0000000000000000 t schedule\n"});
    assert_int_equal(symbols.by_address.count, 0);
    kernel_symbols_free(&symbols);
}

struct map_file {
    struct perf_map map;
    int fd;
};

static int open_map(void **state)
{
    static struct map_file file;
    file = (struct map_file){.fd = memfd_create("map", 0)};
    *state = &file;
    return 0;
}

static int close_map(void **state)
{
    struct map_file *file = *state;
    perf_map_free(&file->map);
    return close(file->fd);
}

static void append(struct map_file *file, const char *text)
{
    assert_int_equal(file_write_all(file->fd, text, strlen(text)), 0);
    perf_map_read(&file->map, file->fd, false);
}

static const char *name_at(const struct map_file *file, uint64_t address)
{
    const char *name = perf_map_find(&file->map, address);
    return name ? name : "none";
}

static void bad_lines_cost_only_themselves(void **state)
{
    append(*state, "\xef\xbb\xbf"
                   "100 10 first one\r\nnonsense\n\n200 0 empty\n300 10\n-400 10 negative\n"
                   "ffffffffffffff00 200 wraps\n10000000000000500 10 too long\n"
                   "0x0600\t0x10  int Main.run(int)\n");
    assert_string_equal(name_at(*state, 0x10f), "first one");
    assert_string_equal(name_at(*state, 0x600), "int Main.run(int)");
    static const uint64_t unnamed[] = {0x110, 0x200, 0x300, -0x400, -0x80, 0x500, UINT64_MAX};
    for (size_t i = 0; i < sizeof unnamed / sizeof *unnamed; i++)
        assert_string_equal(name_at(*state, unnamed[i]), "none");
}

static void new_code_replaces_what_it_overlaps(void **state)
{
    append(*state, "100 20 a\n120 20 b\n140 20 c\n");
    append(*state, "110 20 d\n");
    assert_string_equal(name_at(*state, 0x100), "none");
    assert_string_equal(name_at(*state, 0x125), "d");
    assert_string_equal(name_at(*state, 0x140), "c");
}

static void a_line_is_read_once_it_is_whole(void **state)
{
    struct map_file *file = *state;
    append(file, "100 10 ha");
    assert_string_equal(name_at(file, 0x100), "none");
    append(file, "lves\n200 10 last");
    assert_string_equal(name_at(file, 0x100), "halves");
    assert_true(perf_map_read(&file->map, file->fd, true));
    assert_string_equal(name_at(file, 0x200), "last");
}

static void a_rewritten_file_is_read_from_its_start(void **state)
{
    struct map_file *file = *state;
    append(file, "100 10 old\n");
    lseek(file->fd, 0, SEEK_SET);
    append(file, "200 10 new\n300 10 newer\n");
    assert_string_equal(name_at(file, 0x100), "none");
    assert_string_equal(name_at(file, 0x200), "new");
}

static void names_take_no_more_than_their_limit(void **state)
{
    struct map_file *file = *state;
    for (int i = 1; i <= MAX_PERF_MAP_MEMORY / MAX_PERF_MAP_NAME; i++)
        dprintf(file->fd, "%x 1 %0*d\n", i, MAX_PERF_MAP_NAME + 10, i);
    perf_map_read(&file->map, file->fd, true);
    assert_true(file->map.is_too_large);
    assert_in_range(file->map.memory, 0, MAX_PERF_MAP_MEMORY + 2 * MAX_PERF_MAP_NAME);
    assert_int_equal(strlen(name_at(file, 1)), MAX_PERF_MAP_NAME);
}

#define MAP_TEST(name) cmocka_unit_test_setup_teardown(name, open_map, close_map)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modules_and_bpf_programs_are_named),
        cmocka_unit_test(hidden_addresses_name_nothing),
        MAP_TEST(bad_lines_cost_only_themselves),
        MAP_TEST(new_code_replaces_what_it_overlaps),
        MAP_TEST(a_line_is_read_once_it_is_whole),
        MAP_TEST(a_rewritten_file_is_read_from_its_start),
        MAP_TEST(names_take_no_more_than_their_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
