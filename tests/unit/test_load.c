#include "support/check.h"

#include "base/array.h"
#include "load/memory_walk.h"
#include "load/nnls.h"
#include "load/trigger_mix.h"

#include <stdlib.h>

enum { MAX_TRIGGERS = PRONY_MAX_EVENTS };

static double random_unit(void)
{
    return (double)(next_random() % 1000) / 1000;
}

/* The KKT conditions: at the optimum each gradient is 0, or its unknown is held at 0. */
static void least_squares_finds_the_optimum(void **state)
{
    for (int trial = 0; trial < 500; trial++) {
        size_t size = 1 + next_random() % 14;
        double a[MAX_TRIGGERS][MAX_TRIGGERS], b[MAX_TRIGGERS], x[MAX_TRIGGERS], units[MAX_TRIGGERS],
            excess[MAX_TRIGGERS];
        for (size_t j = 0; j < size; j++) {
            units[j] = pow(10, 12 * random_unit() - 6);
            b[j] = random_unit();
            for (size_t i = 0; i < size; i++) /* the last column may copy the first */
                a[i][j] = j > 0 && j + 1 == size && trial % 2
                              ? a[i][0] / units[0] * units[j]
                              : units[j] * ((i == j) + random_unit() * (random_unit() < 0.5));
        }
        nonnegative_least_squares(size, (const double(*)[MAX_TRIGGERS])a, b, x);
        for (size_t i = 0; i < size; i++) {
            excess[i] = -b[i];
            for (size_t j = 0; j < size; j++)
                excess[i] += a[i][j] * x[j];
        }
        for (size_t j = 0; j < size; j++) {
            double slope = 0;
            for (size_t i = 0; i < size; i++)
                slope += a[i][j] / units[j] * excess[i];
            require(x[j] >= 0 && slope > -1e-6 && (x[j] == 0 || slope < 1e-6));
        }
    }
}

static void compose(const char *name, struct trigger_mix *mix, const double *wanted,
                    const double *costs, double *events)
{
    const struct mix_method *method;
    double amounts[MAX_TRIGGERS];
    assert_ok(mix_method_find(name, &method));
    trigger_mix_set_weights(mix, wanted, costs);
    method->compose(mix, wanted, amounts);
    trigger_mix_apply(mix, amounts, events);
}

static void methods_differ_on_a_chain_of_side_effects(void **state)
{
    struct trigger_mix mix = {3, {{1, 0.5, 0}, {0, 1, 0.5}, {0, 0, 1}}};
    const double wanted[] = {100, 100, 100}, costs[] = {1, 1, 1};
    const struct {
        const char *name;
        double first, tolerance;
    } cases[] = {{"naive", 150, 0}, {"accumulate", 75, 0}, {"anneal", 100, 1}, {"nnls", 100, 1e-6}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        double events[MAX_TRIGGERS];
        compose(cases[i].name, &mix, wanted, costs, events);
        assert_near(events[0], cases[i].first, cases[i].tolerance);
    }
}

static void a_tiny_target_does_not_limit_other_events(void **state)
{
    /* A second of user time causes 250 interrupts, but the target is 5. */
    struct trigger_mix mix = {2, {{1, 0}, {250e-9, 1}}};
    double events[MAX_TRIGGERS];
    compose("nnls", &mix, (double[]){1e9, 5}, (double[]){1, 2e4}, events);
    assert_near(events[0], 1e9, 2e6);
}

static void a_chase_is_one_cycle_with_no_stride(void **state)
{
    for (size_t count = 256; count < 100000; count = count * 3 + 1) {
        struct line_buffer buffer;
        assert_ok(line_buffer_open(&buffer, count * LINE_BYTES));
        link_random_cycle(buffer.start, count);
        size_t length = 0, repeats = 0;
        char *line = buffer.start;
        for (ptrdiff_t stride = 0; length == 0 || (line != buffer.start && length <= count);) {
            char *next = *(char **)line;
            repeats += next - line == stride;
            stride = next - line;
            line = next;
            length++;
        }
        assert_int_equal(length, count);
        require(repeats < 4 + count / 100);
        line_buffer_close(&buffer);
    }
}

static size_t lines_written(const struct memory_walk *walk)
{
    size_t count = 0;
    for (size_t at = 0; at < walk->bytes; at += LINE_BYTES) {
        const uint64_t *words = (const uint64_t *)(walk->buffer.start + at);
        count += words[1] && words[2] && words[3] && words[4] && words[5] && words[6] && words[7];
    }
    return count;
}

static void a_pass_writes_each_line_once(void **state)
{
    static const char *const patterns[] = {"sequential", "stride", "random-stride", "random"};
    static const char *const variants[] = {"c", "asm", "sse2", "avx2", "avx512", "neon"};
    static const struct walk_defaults defaults = {.writes = true, .events_per_line = 1};
    for (size_t i = 0; i < 2 * LENGTH(variants) * LENGTH(patterns); i++) {
        struct memory_walk walk = {0};
        struct prony_trigger_setup setup = {variants[i / 2 % LENGTH(variants)],
                                            patterns[i / 2 / LENGTH(variants)],
                                            i % 2 ? "use" : "bypass", 1000000};
        if (walk_open(&walk, &setup, &defaults) == -ENOTSUP)
            continue;
        size_t lines = setup.working_set / LINE_BYTES;
        assert_near(setup.working_set, 1e6, 5e4);
        walk_fire(&walk, 1001);
        assert_int_equal(lines_written(&walk), 1001);
        walk_fire(&walk, lines - 1001);
        assert_int_equal(lines_written(&walk), lines);
        walk_close(&walk);
    }
}

static int64_t fail_with_epipe(void *state, uint64_t count)
{
    return -EPIPE;
}

static void a_failing_trigger_stops_its_load(void **state)
{
    struct prony_load *load;
    struct prony_load_options options = {sizeof options, 3, INT64_C(3600) * 1000000000};
    assert_ok(prony_trigger_add(&(struct prony_trigger){sizeof(struct prony_trigger), "broken", "",
                                                        .fire = fail_with_epipe}));
    assert_ok(prony_load_trigger("broken", 1000000000, &options, &load));
    assert_int_equal(prony_load_run(load), -EPIPE);
    assert_contains(prony_last_error(), "broken: Broken pipe");
    assert_int_equal(prony_load_run(load), -EALREADY);
    prony_load_close(load);
}

static void a_load_may_be_stopped_or_closed_before_it_runs(void **state)
{
    struct prony_load *load;
    assert_ok(prony_load_trigger("context-switches", INT64_MAX, NULL, &load));
    prony_load_close(load);
    assert_ok(prony_load_trigger("syscalls", INT64_MAX, NULL, &load));
    prony_load_stop(load);
    assert_int_equal(prony_load_run(load), 1);
    require(prony_load_result(load, 0)->expected == 0 && !prony_load_result(load, 1));
    prony_load_close(load);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(least_squares_finds_the_optimum),
        cmocka_unit_test(methods_differ_on_a_chain_of_side_effects),
        cmocka_unit_test(a_tiny_target_does_not_limit_other_events),
        cmocka_unit_test(a_chase_is_one_cycle_with_no_stride),
        cmocka_unit_test(a_pass_writes_each_line_once),
        cmocka_unit_test(a_failing_trigger_stops_its_load),
        cmocka_unit_test(a_load_may_be_stopped_or_closed_before_it_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
