#include "machine/hwmon.h"

#include "base/array.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_link(char target[PATH_SIZE], const char *path, const char *suffix)
{
    char full[PATH_MAX];
    text_format(full, sizeof full, "%s%s%s", sysroot_directory(), path, suffix);
    ssize_t length = readlink(full, target, PATH_SIZE);
    if (length <= 0 || length == PATH_SIZE)
        return false;
    while (length > 1 && target[length - 1] == '/')
        length--;
    target[length] = '\0';
    return true;
}

static bool describe(struct hwmon_chip *chip, const char *path)
{
    char target[PATH_SIZE], home[PATH_SIZE];
    *chip = (struct hwmon_chip){0};
    text_copy(chip->entry, sizeof chip->entry, basename(path));
    if (read_link(target, path, "/device"))
        text_copy(chip->device, sizeof chip->device, basename(target));
    if (!read_link(target, path, "") || !starts_with(target, "../../") ||
        !text_format(home, sizeof home, "/sys/%s", target + strlen("../../")))
        text_copy(home, sizeof home, path);

    /* Older drivers keep their attributes with the device. */
    static const char *const places[] = {"", "/device"};
    for (size_t i = 0; i < LENGTH(places); i++)
        if (text_format(chip->directory, sizeof chip->directory, "%s%s", home, places[i]) &&
            sysroot_text(chip->name, sizeof chip->name, "%s/name", chip->directory) == 0)
            return true;
    return false;
}

/* Numbers in these names are decimal, or else hexadecimal and of a fixed width. */
static int compare_numbered(const char *a, const char *b)
{
    return strlen(a) != strlen(b) ? (int)strlen(a) - (int)strlen(b) : strcmp(a, b);
}

static int compare_chips(const void *a, const void *b)
{
    const struct hwmon_chip *left = a, *right = b;
    int order = strcmp(left->name, right->name);
    order = order ? order : compare_numbered(left->device, right->device);
    return order ? order : compare_numbered(left->entry, right->entry);
}

static bool is_listed(const struct hwmon_chips *chips, const struct hwmon_chip *chip)
{
    for (size_t i = 0; *chip->device && i < chips->count; i++)
        if (strcmp(chips->items[i].name, chip->name) == 0 &&
            strcmp(chips->items[i].device, chip->device) == 0)
            return true;
    return false;
}

int hwmon_find(struct hwmon_chips *chips)
{
    struct path_list list = sysroot_glob(HWMON_DIRECTORY "/hwmon*");
    *chips = (struct hwmon_chips){.items = calloc(list.count + 1, sizeof *chips->items)};
    for (size_t i = 0; chips->items && i < list.count; i++) {
        struct hwmon_chip *chip = &chips->items[chips->count];
        chips->count += describe(chip, list.paths[i]) && !is_listed(chips, chip);
    }
    path_list_free(&list);
    if (!chips->items)
        return fail_no_memory();
    qsort(chips->items, chips->count, sizeof *chips->items, compare_chips);
    return 0;
}

struct hwmon_rank hwmon_rank_of(const struct hwmon_chips *chips, const struct hwmon_chip *chip)
{
    struct hwmon_rank rank = {0};
    for (const struct hwmon_chip *other = chips->items; other < chips->items + chips->count;
         other++)
        if (strcmp(other->name, chip->name) == 0) {
            rank.index += other < chip;
            rank.count++;
        }
    return rank;
}
