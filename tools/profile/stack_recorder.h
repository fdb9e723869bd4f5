/* Turns perf's records into a tree of stacks. Some frames are known only later, so the tree has
 * placeholders, and stack_recorder_export() makes the tree that is reported. */
#pragma once

#include "profile/openmp.h"
#include "symbols/kernel_symbols.h"

#define KERNEL_LABEL "[kernel]"

/* A thread that has samples. */
struct thread_tally {
    pid_t pid, tid;
    char process[PID_NAME_SIZE], name[PID_NAME_SIZE];
    uint64_t samples;
};

struct stack_recorder {
    struct call_tree calls;
    struct process_table processes;
    struct jit_code jit;
    struct openmp openmp;

    struct kernel_symbols kernel;
    struct hash_index by_kernel_address;
    int64_t kernel_read_ns; /* 0 before the first time */

    bool splits_threads;
    uint32_t thread_placeholder; /* the function of a leaf that tells the sample's thread */
    struct thread_tally *threads;
    size_t thread_count;
    uint64_t truncated; /* samples whose stack was deeper than the copy */
};

/* The recorder must not move. */
void stack_recorder_open(struct stack_recorder *recorder, bool splits_threads, bool symbols_only);
void stack_recorder_close(struct stack_recorder *recorder);

/* Returns the node of the sample's stack. */
uint32_t stack_recorder_add_sample(struct stack_recorder *recorder,
                                   const struct perf_record *record);

/* Copies stacks into another tree. Set the first two fields, and zero the rest. */
struct stack_export {
    struct stack_recorder *from;
    struct call_tree *into;
    struct hash_index nodes, locations;
};

/* Returns the copy of a node, with its placeholders resolved. */
uint32_t stack_recorder_export(struct stack_export *export, uint32_t node);
void stack_export_free(struct stack_export *export);
