/* Runs a target on each file named, where there is no libFuzzer. */
#include "fuzz.h"

#include "util/alloc.h"

int main(int argc, char **argv)
{
    static uint8_t bytes[1 << 20];
    insist(argc > 1);
    for (char **path = argv + 1; *path; path++) {
        fprintf(stderr, "%s\n", *path);
        FILE *file = must(fopen(*path, "r"));
        size_t size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
        LLVMFuzzerTestOneInput(bytes, size);
    }
    return 0;
}
