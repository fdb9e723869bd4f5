/* A subject for `prony profile`: one function waits for memory, and the other only computes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ENTRIES = 1 << 26, REQUESTS = 4000, SCRAMBLER = 1103515245 };

__attribute__((noinline)) static uint32_t look_up(const uint32_t *table, uint32_t key)
{
    for (uint32_t hop = 0; hop < 2000; hop++)
        key = table[(key + hop) % ENTRIES];
    return key;
}

__attribute__((noinline)) static uint32_t checksum(uint32_t key)
{
    for (int round = 0; round < 200000; round++)
        key = key * SCRAMBLER + (key >> 7) + 1;
    return key;
}

int main(void)
{
    uint32_t *table = malloc(ENTRIES * sizeof *table), key = 1;
    if (!table)
        return EXIT_FAILURE;
    for (uint32_t i = 0; i < ENTRIES; i++)
        table[i] = i * SCRAMBLER >> 3;
    for (int request = 0; request < REQUESTS; request++)
        key = checksum(look_up(table, key));
    printf("%u\n", key);
    free(table);
    return EXIT_SUCCESS;
}
