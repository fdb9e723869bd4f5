/* Interposes the libomp calls that start a team. A num_threads clause is a separate, preceding
 * call. A region with a false `if` clause makes none of these calls. */
#include "team_member.h"

#include <alloca.h>
#include <stdarg.h>

struct kmp_location {
    int32_t flags[4];
    const char *source;
};

typedef void body(int32_t *thread, int32_t *number, ...);

static _Thread_local unsigned requested; /* for this thread's next region */

#define NOTE_TEAM(name, team, arguments, ...)                                                      \
    INTERPOSED void name(const struct kmp_location *location, int32_t thread, __VA_ARGS__);        \
    void name(const struct kmp_location *location, int32_t thread, __VA_ARGS__)                    \
    {                                                                                              \
        requested = (unsigned)(team);                                                              \
        REAL(site_at(__builtin_return_address(0), ABI_KMP)->runtime, name)(arguments);             \
    }
#define PASS(...) location, thread, __VA_ARGS__

NOTE_TEAM(__kmpc_push_num_threads, team, PASS(team), int32_t team)
NOTE_TEAM(__kmpc_push_num_threads_strict, team, PASS(team, severity, message), int32_t team,
          int severity, const char *message)
NOTE_TEAM(__kmpc_push_num_threads_list, *teams, PASS(levels, teams), uint32_t levels,
          int32_t *teams)
NOTE_TEAM(__kmpc_push_num_threads_list_strict, *teams, PASS(levels, teams, severity, message),
          uint32_t levels, int32_t *teams, int severity, const char *message)

INTERPOSED void __kmpc_fork_call(const struct kmp_location *location, int32_t count, body *code,
                                 ...);

/* Each captured variable is passed as one word. C cannot forward a variable argument list, but
 * passing extra arguments is harmless. */
#define WORDS_8(w)    (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7]
#define WORDS_32(w)   WORDS_8(w), WORDS_8((w) + 8), WORDS_8((w) + 16), WORDS_8((w) + 24)
#define WORDS_64(w)   WORDS_32(w), WORDS_32((w) + 32)
#define WORDS_256(w)  WORDS_64(w), WORDS_64((w) + 64), WORDS_64((w) + 128), WORDS_64((w) + 192)
#define WORDS_512(w)  WORDS_256(w), WORDS_256((w) + 256)
#define WORDS_1024(w) WORDS_512(w), WORDS_512((w) + 512)
#define WORDS_2048(w) WORDS_1024(w), WORDS_1024((w) + 1024)

struct kmp_call {
    body *code;
    void **words;
    int32_t count; /* of words, rounded up to a length that there is a function for */
    struct region_call call;
};

/* Not inlined, so that only a long list takes a long stack. */
#define CALL_WITH(length)                                                                          \
    __attribute__((noinline)) static void call_with_##length(const struct kmp_call *call,          \
                                                             int32_t *thread, int32_t *number)     \
    {                                                                                              \
        call->code(thread, number, WORDS_##length(call->words));                                   \
    }

CALL_WITH(8)
CALL_WITH(64)
CALL_WITH(2048)

static void run_body(int32_t *thread, int32_t *number, struct kmp_call *call)
{
    struct team_member member;
    member_enter(&member, &call->call);
    if (call->count == 8)
        call_with_8(call, thread, number);
    else if (call->count == 64)
        call_with_64(call, thread, number);
    else
        call_with_2048(call, thread, number);
    member_leave(&member);
}

void __kmpc_fork_call(const struct kmp_location *location, int32_t count, body *code, ...)
{
    if (count > 2048)
        fatal_error("a parallel region uses more than 2048 variables of its function");
    struct call_site *site = site_at(code, ABI_KMP);
    const struct omp_runtime *runtime = site->runtime;
    struct kmp_call call = {.code = code,
                            .count = count <= 8    ? 8
                                     : count <= 64 ? 64
                                                   : 2048,
                            .call = {.runtime = runtime, .num_threads = requested}};
    call.words = alloca((size_t)call.count * sizeof *call.words);
    va_list list;
    va_start(list, code);
    for (int32_t i = 0; i < call.count; i++)
        call.words[i] = i < count ? va_arg(list, void *) : NULL;
    va_end(list);

    if (location) /* NULL for libomp's hidden helper team, which lasts until exit */
        call_begin(&call.call, site,
                   (struct region_origin){__builtin_return_address(0), location->source},
                   requested);
    if (call.call.num_threads != requested) {
        int32_t thread = runtime->__kmpc_global_thread_num(location);
        REAL(runtime, __kmpc_push_num_threads)(location, thread, (int32_t)call.call.num_threads);
    }
    requested = 0;
    REAL(runtime, __kmpc_fork_call)(location, 1, (body *)(void (*)(void))run_body, &call);
    call_end(&call.call);
}
