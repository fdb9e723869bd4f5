/* An event's first page, through which a thread reads its own count with no system call. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes a core PMU's event ask for such reads, where one has to ask. */
void perf_page_request(struct perf_event_attr *attributes);

/* NULL where the kernel does not allow them. */
struct perf_event_mmap_page *perf_page_map(int fd);
void perf_page_unmap(struct perf_event_mmap_page *page);

/* False if the event is off the PMU, or has been multiplexed: then only read() will do. */
bool perf_page_read(const struct perf_event_mmap_page *page, uint64_t *count);
