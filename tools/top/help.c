/* The page that the help key shows. */
#include "base/array.h"
#include "top/screen.h"

enum { TERM_WIDTH = 12 };

/* A line with no meaning is a heading. */
static const struct {
    const char *term, *meaning;
} lines[] = {
    {"Keys"},
    {"v, Tab", "next view: CPUs, cores, packages, grid, services, processes"},
    {"c, p", "show the services (cgroups) or the processes; again to go back"},
    {"m", "next meter, for the history graphs and the grid"},
    {"s", "sort by that meter; for services and processes, by the next column"},
    {"arrows, j k", "scroll; also Page Up, Page Down, Space, Home, End, g and G"},
    {"?, h", "show or hide this page"},
    {"q", "quit"},
    {"The machine"},
    {"busy, steal", "time spent running tasks; time withheld by the hypervisor"},
    {"clock", "actual frequency while busy"},
    {"core", "busy time in which the core's SMT sibling was busy too"},
    {"cache", "cached lines that are evicted within 2 ms"},
    {"latency", "the part of a load's time that is due to memory contention"},
    {"Services and processes"},
    {"CPU%", "CPU time; 100 is one CPU. A service includes its short processes"},
    {"POWER W", "share of the power above idle, in proportion to CPU time"},
    {"WAIT%", "time spent waiting for a CPU"},
    {"THROTTLED%", "time for which the service's CPU quota stopped it"},
    {"MEMORY", "a service's memory with its page cache; a process's resident set"},
    {"~ and -", "an estimate; an unknown value ('prony info' says why)"},
};

void draw_help(struct top_screen *screen)
{
    set_body_length(screen, LENGTH(lines));
    for (int i = 0; i < screen->body_rows && screen->scroll + i < screen->body_length; i++) {
        int line = screen->scroll + i, row = screen->body_top + i;
        if (lines[line].meaning)
            terminal_put(row, 1, STYLE_PLAIN, "%-*s%s", TERM_WIDTH, lines[line].term,
                         lines[line].meaning);
        else
            terminal_put(row, 0, STYLE_HEADER, "%-*s", screen->size.columns, lines[line].term);
    }
}
