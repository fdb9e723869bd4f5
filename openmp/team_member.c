#include "team_member.h"

#include "base/clock.h"

#include <limits.h>

#define REPORT_PERIOD (100 * MICROSECOND)

enum { MAX_BATCH = 1024 };

_Thread_local struct team_member *current_member;

/* A waiting thread that spins would hold a CPU that the rest of a packed team needs. libomp's block
 * time belongs to each thread. packing.c does the same job for libgomp. */
static void set_sleeping(struct team_member *member, bool sleeps)
{
    const struct omp_runtime *runtime = member->runtime;
    if (!runtime->kmp_set_blocktime || sleeps == (member->blocktime_ms > 0))
        return;
    int own_ms = member->blocktime_ms;
    member->blocktime_ms = sleeps ? runtime->kmp_get_blocktime() : 0;
    runtime->kmp_set_blocktime(sleeps ? 0 : own_ms);
}

static void follow_packing(struct team_member *member)
{
    const struct packing *packing = member->call->packing;
    if (packing)
        set_sleeping(member, packing->limit > 0);
}

void member_enter(struct team_member *member, struct region_call *call)
{
    *member = (struct team_member){.call = call,
                                   .runtime = call->runtime,
                                   .outer = current_member,
                                   .is_host = pthread_equal(call->host, pthread_self()),
                                   .batch = call->counts_steps ? 1 : UINT_MAX};
    current_member = member;
    if (call->packing && member->is_host)
        packing_confine_host(call->packing);
    else if (call->packing)
        packing_add_thread(call->packing);
    member_set_working(member, true);
    follow_packing(member);
}

/* The block time stays, for the wait between regions. libomp resets it at the next one. */
void member_leave(struct team_member *member)
{
    member_set_working(member, false);
    follow_packing(member);
    if (member->call->counts_steps && member->steps > 0)
        member->call->steps += member->steps;
    if (member->has_made_tasks && member->call->row &&
        member->call->row->tasks < member->call->scheduler)
        member->call->row->tasks = member->call->scheduler;
    current_member = member->outer;
}

static void report_steps_at(struct team_member *member, int64_t at_ns)
{
    struct region_call *call = member->call;
    if (at_ns - member->reported_ns > 4 * REPORT_PERIOD)
        member->batch = (member->batch + 3) / 4;
    else if (at_ns - member->reported_ns < REPORT_PERIOD && member->batch < MAX_BATCH)
        member->batch *= 2;
    member->reported_ns = at_ns;
    atomic_fetch_add_explicit(&call->steps, member->steps, memory_order_relaxed);
    member->steps = 0;
    if (member->is_host)
        call_note_steps(call, at_ns);
    follow_packing(member);
}

void member_report_steps(struct team_member *member)
{
    if (member->call->counts_steps)
        report_steps_at(member, monotonic_ns());
    else
        member->steps = 0;
}

/* In a packed team the host may get a CPU long after a barrier has ended, so the first thread to
 * pass it notes the time. */
void member_count_barrier(struct team_member *member)
{
    member_set_working(member, true);
    if (!member || !member->call->counts_steps)
        return;
    struct region_call *call = member->call;
    member->barriers++;
    if (call->packing->limit && call->barriers < member->barriers) {
        call->barrier_ns = monotonic_ns();
        call->barriers = member->barriers;
    }
    member->steps += member->is_host;
    if (member->steps == 0)
        follow_packing(member);
    else
        report_steps_at(member,
                        call->barriers == member->barriers ? call->barrier_ns : monotonic_ns());
}

/* After a tail call from a region's body, the caller appears to be this library, whose code lies
 * between its ELF header and its data. */
const struct omp_runtime *runtime_of_other_caller(const void *caller, enum openmp_abi abi)
{
    extern const char elf_header[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
    static char data;
    uintptr_t address = (uintptr_t)caller;
    if (current_member && address >= (uintptr_t)elf_header && address < (uintptr_t)&data)
        return current_member->runtime;
    return site_at(caller, abi)->runtime;
}
