/* Which costs more energy to sort with: qsort, or a radix sort? Run it alone, or under
 * `prony stat`.      sort_regions [MILLIONS OF NUMBERS] */
#include <prony/region.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fill(uint32_t *numbers, size_t count)
{
    uint64_t state = 1;
    prony_region_begin("fill");
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1;
        numbers[i] = (uint32_t)(state >> 32);
    }
    prony_region_end("fill");
}

static int compare(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static void sort_by_byte(const uint32_t *from, uint32_t *to, size_t count, int shift)
{
    size_t starts[257] = {0};
    prony_region_begin("pass");
    for (size_t i = 0; i < count; i++)
        starts[(from[i] >> shift & 255) + 1]++;
    for (int byte = 1; byte < 256; byte++)
        starts[byte] += starts[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i] >> shift & 255]++] = from[i];
    prony_region_end("pass");
}

int main(int argc, char **argv)
{
    size_t count = (argc > 1 ? strtoul(argv[1], NULL, 10) : 20) * 1000000;
    uint32_t *first = calloc(count + 1, 3 * sizeof *first);
    if (!first)
        return EXIT_FAILURE;
    uint32_t *second = first + count, *spare = second + count;

    fill(first, count);
    prony_region_begin("qsort");
    qsort(first, count, sizeof *first, compare);
    prony_region_end("qsort");

    fill(second, count);
    prony_region_begin("radix");
    for (int shift = 0; shift < 32; shift += 16) {
        sort_by_byte(second, spare, count, shift);
        sort_by_byte(spare, second, count, shift + 8);
    }
    prony_region_end("radix");
    int differ = memcmp(first, second, count * sizeof *first);
    free(first);

    struct prony_regions *regions;
    if (differ || prony_regions_read(&regions) < 0)
        return EXIT_FAILURE;
    char *table = prony_regions_table(regions);
    printf("%s\nThe radix sort took %.0f%% of qsort's time.\n", table ? table : "",
           100 * prony_regions_value(regions, "radix", "time_s") /
               prony_regions_value(regions, "qsort", "time_s"));
    free(table);
    prony_regions_free(regions);
    return EXIT_SUCCESS;
}
