/* Finds loaded ELF objects. Nothing here takes the lock that dlopen() holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_object {
    const char *name; /* empty for the program; NULL where there is no such object */
    uintptr_t base;
    size_t load_index; /* in the order of loading */
    uint64_t offset;   /* in its file, of the address that was asked for */
    bool has_thread_locals;
};

struct loaded_object object_at(const void *address);
struct loaded_object object_by_load_index(size_t load_index);

/* Whether `object` names `library` among its direct dependencies. */
bool object_links(struct loaded_object object, struct loaded_object library);

/* A count that grows whenever an object is loaded. */
uint64_t objects_ever_loaded(void);

/* Calls `visit` with the base of each loaded object, and each of its undefined dynamic symbols. */
typedef void import_callback(uintptr_t base, const char *name, void *context);
void for_each_import(import_callback *visit, void *context);
