/* fixed_work TURNS: a chain of that many multiplications, and nothing else. */
#include <stdint.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    uint64_t value = 3;
    for (uint64_t turns = strtoull(argv[1], NULL, 10); turns > 0; turns--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
    return EXIT_SUCCESS;
}
