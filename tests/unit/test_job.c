#include "support/check.h"

#include "base/array.h"
#include "base/text.h"
#include "job/job.h"
#include "rank/energy_series.h"

/* 200 W, swinging by 100 W every few minutes. */
static double joules_by(double time_s)
{
    return 200 * time_s + 100 * 30 * sin(time_s / 30);
}

static struct energy_series record_series(double from_s, double to_s)
{
    struct energy_series series = {0};
    for (int tick = 0; from_s + tick / 4.0 < to_s; tick++) {
        double at_s = from_s + tick / 4.0;
        energy_series_add(&series,
                          (struct energy_point){at_s, joules_by(at_s) - joules_by(from_s)});
    }
    energy_series_add(&series, (struct energy_point){to_s, joules_by(to_s) - joules_by(from_s)});
    return series;
}

static void downsampling_keeps_the_ends_and_even_steps(void **state)
{
    struct energy_series series = record_series(5, 86405.1);
    assert_in_range(series.count, MAX_ENERGY_POINTS / 2, MAX_ENERGY_POINTS);
    assert_near(series.points[0].time_s, 5, 0);
    assert_near(series.points[series.count - 1].time_s, 86405.1, 0);
    for (size_t i = 2; i + 1 < series.count; i++)
        assert_near(series.points[i].time_s - 5, (double)i * (series.points[1].time_s - 5), 1e-6);
    energy_series_free(&series);
}

static void each_moment_is_counted_once(void **state)
{
    /* Chained, nested and identical ranks from 0 to 3000 s, and after a pause one more. */
    struct energy_series all_series[] = {record_series(900, 2100.3), record_series(4000, 4000.1),
                                         record_series(0, 1000.7),   record_series(10, 20),
                                         record_series(0, 1000.7),   record_series(1500.2, 3000)};
    const struct energy_series *list[LENGTH(all_series)];
    for (size_t i = 0; i < LENGTH(all_series); i++)
        list[i] = &all_series[i];

    struct energy_point total = energy_series_union(list, LENGTH(list));
    double truth = joules_by(3000) + joules_by(4000.1) - joules_by(4000);
    assert_near(total.time_s, 3000.1, 1e-6);
    assert_near(total.joules, truth, 1e-4 * truth);
    for (size_t i = 0; i < LENGTH(all_series); i++)
        energy_series_free(&all_series[i]);
}

static void assert_expands(const char *list, const char *expected)
{
    char text[200] = "";
    json_t *names = host_list_expand(list, 8);
    require(names);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        text_format(text + strlen(text), sizeof text - strlen(text), "%s%s", *text ? " " : "",
                    json_object_iter_key(at));
    assert_string_equal(text, expected);
    json_decref(names);
}

static void host_lists_expand_as_slurm_writes_them(void **state)
{
    assert_expands("login", "login");
    assert_expands("n[8-11]", "n8 n9 n10 n11");
    assert_expands("a,n[008-010,20],gpu-1.lan", "a n008 n009 n010 n20 gpu-1.lan");
    assert_expands("r[1-2]n[01-02]x", "r1n01x r1n02x r2n01x r2n02x");

    const char *bad[] = {"",
                         ",",
                         "a,",
                         "n[",
                         "n[]",
                         "n[1",
                         "n[1-]",
                         "n]",
                         "n[2-1]",
                         "n[1-9]",
                         "n[1,,2]",
                         "n [1]",
                         "n[[1]]",
                         "n[0-99999999999]",
                         "r[1-3]n[1-3]",
                         "n[1-8],m"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        if (host_list_expand(bad[i], 8))
            stop_test(__FILE__, __LINE__, "'%s' was taken for a list", bad[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(downsampling_keeps_the_ends_and_even_steps),
        cmocka_unit_test(each_moment_is_counted_once),
        cmocka_unit_test(host_lists_expand_as_slurm_writes_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
