#include "capture/capture.h"
#include "command.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void print_summary(const struct capture_summary *summary, const char *name)
{
    fprintf(stderr, "Saved %zu files to %s.\n", summary->files, name);
    if (summary->forbidden > 0)
        fprintf(stderr, "%zu of them could not be read, and %s empty; run as root for all.\n",
                summary->forbidden, summary->forbidden == 1 ? "is" : "are");
    if (*summary->registers.reason)
        fprintf(stderr, "Registers are missing: %s; %s\n", summary->registers.reason,
                summary->registers.remedy);
}

static int run_capture(char **operands)
{
    if (!operands[0] || operands[1])
        return usage_error("name one file to write, such as machine.tar.gz");
    bool to_stdout = strcmp(operands[0], "-") == 0;
    if (to_stdout && isatty(STDOUT_FILENO))
        return usage_error("an archive cannot be written to a terminal");

    struct capture_summary summary;
    if (capture_machine(operands[0], &summary) < 0)
        return failure();
    print_summary(&summary, to_stdout ? "standard output" : operands[0]);
    return EXIT_SUCCESS;
}

const struct command capture_command = {
    .name = "capture",
    .summary = "save this machine's description, for --sysroot or a bug report",
    .usage = "[OPTION...] FILE.tar.gz",
    .details = "Saves the topology, one reading of each sensor and, as root, the model-specific "
               "registers. The archive contains no serial number, host name or user name. If FILE "
               "is -, it is written to standard output.",
    .example = "prony capture m.tar.gz && mkdir m && tar -xf m.tar.gz -C m && "
               "prony info --sysroot m",
    .omits = NO_BOARD,
    .run = run_capture,
};
