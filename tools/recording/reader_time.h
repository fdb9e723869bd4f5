/* Dates and times of day in text. */
#pragma once

#include <stdbool.h>
#include <time.h>

enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S };

enum date_order { DATES_UNKNOWN, DAY_FIRST, MONTH_FIRST };

struct timestamp {
    enum {
        STAMP_UTC,
        STAMP_LOCAL,
        STAMP_UNDATED,
        STAMP_AMBIGUOUS_DATE, /* 01/02/2026 */
    } form;
    time_t days[2]; /* since 1970, read day first and month first; -1 where that is no date */
    double seconds; /* from that day's start */
};

/* 2026-01-02T03:04:05.6+01:00, 2026/01/02 03:04, 02.01.2026 03:04, 1/2/2026 3:04 PM,
 * 2 Jan 2026 03:04, 02-01 03:04:05, 03:04:05. */
bool timestamp_parse(const char *text, struct timestamp *stamp);

/* Reads an ambiguous date in the given order, if one is given. False if it is then no date. */
bool timestamp_settle_date(struct timestamp *stamp, enum date_order order);

/* Seconds since 1970 in UTC, taking local time as this machine's; NAN without a certain date. */
double timestamp_utc_s(const struct timestamp *stamp);

/* The same for a spreadsheet's count of days, where that is a day of 2009 to 2064; else NAN. */
double spreadsheet_day_utc_s(double day);

/* Seconds from one row to the next. NAN where the order of day and month would decide it. */
double timestamp_step_s(const struct timestamp *from, const struct timestamp *to);

/* The time that passed while this machine's local time moved by `step_s`, from a moment in UTC. It
 * differs where summer time began or ended in between. */
double elapsed_in_local_step_s(double from_utc_s, double step_s);
