/* A load profile: read, scaled to other levels, and written again with one more. */
#include "fuzz.h"

#include "clone/profile_text.h"

#include <math.h>

static void insist_on_sane(const struct load_level *level)
{
    insist(level->step_count > 0 && level->workers > 0);
    for (size_t i = 0; i < level->step_count; i++) {
        insist(level->steps[i].seconds > 0);
        for (size_t j = 0; j < LOAD_QUANTITIES; j++)
            insist(isfinite(level->steps[i].rates[j]) && level->steps[i].rates[j] >= 0);
    }
}

static void add_level(const struct load_profile *profile)
{
    struct load_step step = {.seconds = 1, .rates[PRONY_PAGE_FAULTS] = 100};
    struct load_level level = {37, 1, NAN, &step, 1};
    const char *path = plant("again.json", "", 0);
    FILE *stream = fopen(path, "w");
    load_profile_write(stream, profile, &level, "a command", "a machine");
    fclose(stream);

    struct load_profile again = {0};
    insist(load_profile_read(&again, path) == 0);
    insist(again.level_count >= profile->level_count);
    load_profile_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const double levels_pct[] = {0, MIN_LEVEL_PCT, 75, 100, MAX_LEVEL_PCT};
    struct load_profile profile = {0};
    fresh_directory();
    if (succeeds(load_profile_read(&profile, plant("load.json", data, size)))) {
        for (size_t i = 0; i < sizeof levels_pct / sizeof *levels_pct; i++) {
            struct load_level level = {0};
            if (succeeds(load_level_at(&profile, levels_pct[i], &level))) {
                insist_on_sane(&level);
                load_level_print(nowhere(), &level);
            }
            free(level.steps);
        }
        if (profile.level_count < MAX_LEVELS)
            add_level(&profile);
    }
    load_profile_free(&profile);
    return 0;
}
