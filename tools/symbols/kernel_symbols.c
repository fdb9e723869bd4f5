#include "symbols/kernel_symbols.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* The listing has no sizes. This bounds the last function of a module or of the kernel. */
enum { LAST_FUNCTION_SIZE = 4096 };

static const char *object_of(const char *name)
{
    const char *tab = strchr(name, '\0') + 1;
    return *tab == '[' ? tab : KERNEL_OBJECT;
}

/* Among aliases, perf's choice: strong, then global, then with the fewest leading underscores, and
 * then the longest. */
static int priority_of(char type, const char *name)
{
    int binding = type == 'T' ? 2 : type == 't';
    return (binding << 20) - ((int)strspn(name, "_") << 10) + (int)strlen(name);
}

/* ADDRESS TYPE NAME, and then a tab and [MODULE] unless it is the kernel's own. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    uint64_t start = strtoull(line, &line, 16);
    if (start == 0 || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) || line[2] != ' ')
        return;
    char *name = line + 3;
    name[strcspn(name, "\t")] = '\0';
    struct address_range added = {start, start + LAST_FUNCTION_SIZE,
                                  (uint64_t)(name - symbols->text), priority_of(line[1], name)};

    struct address_ranges *all = &symbols->by_address;
    struct address_range *last = all->count ? &all->items[all->count - 1] : NULL;
    if (!last || last->start != start)
        ranges_add(all, added);
    else if (added.priority > last->priority)
        *last = added;
}

static void extend_to_next(struct kernel_symbols *symbols)
{
    struct address_range *items = symbols->by_address.items;
    for (size_t i = 1; i < symbols->by_address.count; i++) {
        const char *name = symbols->text + items[i - 1].value;
        if (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0)
            items[i - 1].end = items[i - 1].start;
        else if (strcmp(object_of(name), object_of(symbols->text + items[i].value)) == 0)
            items[i - 1].end = items[i].start;
    }
}

void kernel_symbols_read(struct kernel_symbols *symbols, FILE *listing)
{
    kernel_symbols_free(symbols);
    size_t size = 0;
    if (getdelim(&symbols->text, &size, '\0', listing) <= 0)
        return;
    char *rest = symbols->text;
    for (char *line; (line = strsep(&rest, "\n")) && rest;)
        add_line(symbols, line);
    ranges_sort(&symbols->by_address);
    extend_to_next(symbols);
}

struct kernel_symbol kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct address_range *range = ranges_find(&symbols->by_address, address);
    if (!range)
        return (struct kernel_symbol){NULL, KERNEL_OBJECT};
    return (struct kernel_symbol){symbols->text + range->value,
                                  object_of(symbols->text + range->value)};
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    free(symbols->text);
    free(symbols->by_address.items);
    *symbols = (struct kernel_symbols){0};
}
