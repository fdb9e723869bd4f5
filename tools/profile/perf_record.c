#include "profile/perf_record.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* The sample_id fields, which end every record except a sample. */
struct sample_id {
    uint32_t pid, tid;
    uint64_t time_ns;
};

void record_set_layout(struct perf_event_attr *attributes, size_t stack_size)
{
    attributes->sample_type =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
    attributes->exclude_callchain_user = true; /* the kernel would need frame pointers for that */
    if (SAMPLED_REGISTERS) {
        attributes->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes->sample_regs_user = SAMPLED_REGISTERS;
        attributes->sample_stack_user = (uint32_t)(stack_size & ~(size_t)7);
    }
    attributes->sample_id_all = attributes->task = true;
    attributes->mmap = attributes->mmap2 = true;
    attributes->comm = attributes->comm_exec = true;
}

static void take(struct ring_reader *reader, void *into, size_t size)
{
    size_t offset = reader->at & (reader->size - 1);
    size_t first = size < reader->size - offset ? size : reader->size - offset;
    memcpy(mempcpy(into, reader->bytes + offset, first), reader->bytes, size - first);
    reader->at += size;
}

static uint64_t take_word(struct ring_reader *reader)
{
    uint64_t word;
    take(reader, &word, sizeof word);
    return word;
}

static pid_t take_pid(struct ring_reader *reader)
{
    int32_t pid;
    take(reader, &pid, sizeof pid);
    return pid;
}

static struct perf_record *with_room(struct perf_record *head, size_t size)
{
    head->size = sizeof *head + size + 1;
    struct perf_record *record = memcpy(must(malloc(head->size)), head, sizeof *head);
    record->bytes[size] = '\0';
    return record;
}

static struct perf_record *with_bytes(struct perf_record *head, struct ring_reader *reader,
                                      size_t size)
{
    struct perf_record *record = with_room(head, size);
    take(reader, record->bytes, size);
    return record;
}

static struct perf_record *read_sample(struct ring_reader reader, unsigned misc)
{
    struct perf_record head = {.kind = RECORD_SAMPLE};
    struct stack_sample *sample = &head.sample;
    sample->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample->registers.values[PROGRAM_COUNTER] = take_word(&reader);
    head.pid = take_pid(&reader);
    head.tid = take_pid(&reader);
    head.time_ns = (int64_t)take_word(&reader);

    /* The first entry of a call chain is PERF_CONTEXT_KERNEL. */
    uint64_t entries = take_word(&reader);
    struct ring_reader chain = {reader.bytes, reader.size, reader.at + sizeof entries};
    sample->kernel_depth = entries ? entries - 1 : 0;
    reader.at += entries * sizeof entries;

    uint64_t abi = SAMPLED_REGISTERS ? take_word(&reader) : PERF_SAMPLE_REGS_ABI_NONE;
    for (unsigned i = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && i < REGISTER_COUNT; i++)
        sample->registers.values[register_number(i)] = take_word(&reader);
    sample->has_code = !sample->in_kernel || abi != PERF_SAMPLE_REGS_ABI_NONE;

    /* The space for the stack has a fixed size, and is followed by the number of bytes used. */
    uint64_t room = abi == PERF_SAMPLE_REGS_ABI_64 ? take_word(&reader) : 0;
    struct ring_reader after = {reader.bytes, reader.size, reader.at + room};
    sample->stack_size = room ? take_word(&after) : 0;
    sample->fills_copy = sample->stack_size == room;

    size_t chain_size = sample->kernel_depth * sizeof entries;
    struct perf_record *record = with_room(&head, chain_size + sample->stack_size);
    take(&chain, record->bytes, chain_size);
    take(&reader, record->bytes + chain_size, sample->stack_size);
    return record;
}

static struct perf_record *read_sideband(struct ring_reader reader, struct perf_event_header header)
{
    struct sample_id trailer;
    uint64_t end = reader.at + header.size - sizeof header - sizeof trailer;
    take(&(struct ring_reader){reader.bytes, reader.size, end}, &trailer, sizeof trailer);

    struct perf_record head = {.time_ns = (int64_t)trailer.time_ns, .pid = take_pid(&reader)};
    head.tid = take_pid(&reader);
    switch (header.type) {
    case PERF_RECORD_MMAP2:
        head.kind = RECORD_MAP;
        head.map.start = take_word(&reader);
        head.map.size = take_word(&reader);
        head.map.offset = take_word(&reader);
        take_word(&reader); /* the device */
        head.map.inode = take_word(&reader);
        head.map.generation = take_word(&reader);
        take_word(&reader); /* the protection and the flags */
        return with_bytes(&head, &reader, end - reader.at);
    case PERF_RECORD_COMM:
        head.kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
        return with_bytes(&head, &reader, end - reader.at);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: /* these have both process ids first */
        head.kind = header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        head.parent.pid = head.tid;
        head.tid = take_pid(&reader);
        head.parent.tid = take_pid(&reader);
        break;
    case PERF_RECORD_LOST:
        head.kind = RECORD_LOSS;
        head.lost = take_word(&reader);
        break;
    case PERF_RECORD_THROTTLE:
        head.kind = RECORD_THROTTLE;
        break;
    default:
        return NULL;
    }
    return with_room(&head, 0);
}

struct perf_record *record_read(struct ring_reader *reader)
{
    struct perf_event_header header;
    struct ring_reader body = *reader;
    take(&body, &header, sizeof header);
    reader->at += header.size;
    return header.type == PERF_RECORD_SAMPLE ? read_sample(body, header.misc)
                                             : read_sideband(body, header);
}
