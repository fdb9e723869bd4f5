#pragma once

#include "command.h"
#include "prony/load.h"

#define PLUGIN_OPTION(list)                                                                        \
    {                                                                                              \
        "plugin", 0, "FILE", "load a trigger from this shared object", .texts = &(list)            \
    }

static inline int add_plugins(const struct text_list *paths)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < paths->count; i++)
        status = prony_trigger_add_plugin(paths->items[i]);
    return status;
}
