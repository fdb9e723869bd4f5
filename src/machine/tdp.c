#include "machine/tdp.h"

#include "base/array.h"
#include "base/text.h"
#include "machine/tdp_table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS          "0123456789"
#define SERVER_FAMILIES "xeon epyc opteron"

/* "Intel(R) Xeon(R) CPU E5-2667 v3 @ 3.20GHz" is the part e52667v3 of the family xeon. */
struct part {
    const char *family; /* empty, like the number, where the name has none */
    char number[32];
    unsigned threads; /* where the name gives them, as in "32-Core"; else 0 */
};

struct platform platform_of(const struct machine *machine)
{
    struct platform platform = {.cpus = machine->cpu_count,
                                .packages = machine->package_count,
                                .is_guest = identity_is_guest(&machine->identity)};
    const char *name = machine_name(machine), *design = machine->model->microarchitecture;
    text_copy(platform.processor, sizeof platform.processor, name ? name : "");
    text_copy(platform.microarchitecture, sizeof platform.microarchitecture, design ? design : "");
    return platform;
}

/* Not tolower(), which follows the locale. */
static void lower_case_words(char *words, const char *name)
{
    for (; *name && *name != '@'; name++) {
        char c = *name >= 'A' && *name <= 'Z' ? (char)(*name - 'A' + 'a') : *name;
        *words++ = strchr("abcdefghijklmnopqrstuvwxyz.+-" DIGITS, c) ? c : ' ';
    }
    *words = '\0';
}

/* Drops hyphens, and the "i7-" that old Core processors do not join to their number. */
static bool read_part_number(const char *word, char *number, size_t size)
{
    size_t length = 0, digits = 0;
    if (word[0] == 'i' && isdigit((unsigned char)word[1]) && word[2] == '-')
        word += strlen("i7-");
    for (; *word && length + 1 < size; word++) {
        digits += isdigit((unsigned char)*word) != 0;
        if (*word != '-')
            number[length++] = *word;
    }
    number[digits >= 3 ? length : 0] = '\0';
    return digits >= 3;
}

/* bench/power_derive.py applies the same rule to the names in the tables. */
static struct part part_of(const struct platform *platform)
{
    static const char *const families[] = {"xeon", "epyc",    "opteron", "ryzen",
                                           "atom", "celeron", "pentium", "core"};
    struct part part = {""};
    char words[sizeof platform->processor], number[24] = "", *rest;
    lower_case_words(words, platform->processor);
    for (size_t i = 0; i < LENGTH(families) && !*part.family; i++)
        part.family = has_word(words, families[i]) ? families[i] : "";

    bool follows_number = false;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (follows_number && has_word("v2 v3 v4 v5 v6 he ee se", word))
            text_format(part.number, sizeof part.number, "%s%s", number, word);
        if (has_word("epyc ryzen", part.family) && ends_with(word, "-core"))
            part.threads = 2 * (unsigned)strtoul(word, NULL, 10);
        follows_number = !*number && read_part_number(word, number, sizeof number);
        if (follows_number)
            text_copy(part.number, sizeof part.number, number);
    }
    return part;
}

static unsigned look_up(const struct part_list *list, const char *family, const char *part)
{
    for (; *part && list->family; list++)
        if (strcmp(list->family, family) == 0 && has_word(list->parts, part))
            return list->number;
    return 0;
}

static size_t threads_of(const struct part *part)
{
    unsigned listed = look_up(threads_by_part, part->family, part->number);
    return listed ? listed : part->threads;
}

static bool is_server(const struct part *part)
{
    return *part->family && has_word(SERVER_FAMILIES, part->family);
}

static const struct typical_tdp *typical_of(const char *microarchitecture)
{
    const struct typical_tdp *row = typical_tdps;
    while (row->microarchitecture && strcmp(row->microarchitecture, microarchitecture) != 0)
        row++;
    return row;
}

struct tdp tdp_of(const struct platform *platform)
{
    struct part part = part_of(platform);
    size_t threads = threads_of(&part);
    double cpus = (double)platform->cpus, packages = (double)platform->packages;
    double listed_w = look_up(watts_by_part, part.family, part.number);

    /* With SMT off a package has half its threads. Any fewer are a container's share of it. */
    bool is_whole = !platform->is_guest && 2 * platform->cpus >= threads * platform->packages;
    if (listed_w > 0 && (is_whole || threads > 0))
        return (struct tdp){listed_w * (is_whole ? packages : cpus / (double)threads), TDP_BY_NAME};

    double class_w =
        look_up(watts_by_suffix, part.family, part.number + strspn(part.number, DIGITS));
    if (is_whole && class_w > 0)
        return (struct tdp){class_w * packages, TDP_OF_SIMILAR_PROCESSORS};

    const struct typical_tdp *typical = typical_of(platform->microarchitecture);
    enum tdp_basis basis =
        typical->microarchitecture ? TDP_OF_SIMILAR_PROCESSORS : TDP_OF_ANY_PROCESSOR;
    if (basis == TDP_OF_ANY_PROCESSOR && starts_with(platform->microarchitecture, "Neoverse"))
        typical = typical_of("Neoverse N1");
    return (struct tdp){is_whole && is_server(&part) ? typical->package_w * packages
                                                     : typical->thread_w * cpus,
                        basis};
}

size_t likely_packages(const struct platform *platform)
{
    enum { FEWEST_CPUS_OF_TWO_PACKAGES = 12 };
    struct part part = part_of(platform);
    size_t threads = threads_of(&part);
    if (threads > 0)
        return platform->cpus > threads ? (platform->cpus + threads - 1) / threads : 1;

    static const char *const single_socket[] = {"e3*", "e51*", "e2???", "e2???[a-z]",
                                                "d*",  "w*",   NULL};
    bool may_have_two = is_server(&part) && !matches_globs(single_socket, part.number);
    return may_have_two && platform->cpus >= FEWEST_CPUS_OF_TWO_PACKAGES ? 2 : 1;
}

bool same_processor(const struct platform *one, const struct platform *other)
{
    struct part a = part_of(one), b = part_of(other);
    bool is_generic = (one->is_guest && !*a.number) || (other->is_guest && !*b.number);
    if (*one->microarchitecture && *other->microarchitecture) {
        bool same_design = strcmp(one->microarchitecture, other->microarchitecture) == 0;
        if (is_generic || !same_design)
            return same_design;
    }
    if (*a.number && *b.number)
        return strcmp(a.family, b.family) == 0 && strcmp(a.number, b.number) == 0;
    return strcmp(one->processor, other->processor) == 0;
}
