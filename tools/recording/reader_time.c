#include "recording/reader_time.h"

#include "base/array.h"
#include "base/number.h"
#include "recording/reader_cells.h"

#include <math.h>
#include <string.h>

static time_t day_number(uint64_t year, uint64_t month, uint64_t day)
{
    if (year < 1970 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31)
        return -1;
    struct tm date = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
    time_t start_s = timegm(&date); /* which makes 3 March of 31 February */
    return date.tm_mday == (int)day ? start_s / DAY_S : -1;
}

static bool scan_after(const char **text, char separator, uint64_t *number)
{
    const char *at = *text + 1;
    if (**text != separator || !scan_u64(&at, number))
        return false;
    *text = at;
    return true;
}

static bool scan_date(const char **text, struct timestamp *stamp)
{
    const char *at = *text;
    uint64_t first, second, third;
    if (!scan_u64(&at, &first) || !*at || !strchr("-/.", *at))
        return false;
    char separator = *at;
    if (!scan_after(&at, separator, &second) || !scan_after(&at, separator, &third))
        return false;

    uint64_t year = third < 100 ? 2000 + third : third;
    time_t day_first = day_number(year, second, first);
    stamp->days[0] = first > 31 ? day_number(first, second, third) : day_first;
    stamp->days[1] = first > 31 || separator == '.' ? -1 : day_number(year, first, second);
    stamp->form = first > 31 || separator == '.' ? STAMP_LOCAL : STAMP_AMBIGUOUS_DATE;
    *text = at + strspn(at, "T_, ");
    return stamp->days[0] >= 0 || stamp->days[1] >= 0;
}

static bool scan_month_name_date(const char **text, struct timestamp *stamp)
{
    static const char *const forms[] = {"%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y",
                                        "%a %b %d %Y"};
    for (size_t i = 0; i < LENGTH(forms); i++) {
        struct tm date = {0};
        const char *rest = strptime(*text, forms[i], &date);
        if (rest && date.tm_year >= 70) {
            time_t day = day_number((uint64_t)date.tm_year + 1900, (uint64_t)date.tm_mon + 1,
                                    (uint64_t)date.tm_mday);
            *stamp = (struct timestamp){.form = STAMP_LOCAL, .days = {day, -1}};
            *text = rest + strspn(rest, ", ");
            return true;
        }
    }
    return false;
}

/* With no year, a day and a month give no date, and what follows them is read as a time of day. */
static void skip_yearless_date(const char **text)
{
    const char *at = *text;
    uint64_t first, second;
    if (scan_u64(&at, &first) && first <= 31 &&
        (scan_after(&at, '-', &second) || scan_after(&at, '/', &second)) && second <= 31 &&
        *at == ' ')
        *text = at + 1;
}

static bool scan_time_of_day(const char **text, double *seconds)
{
    uint64_t hour, minute, second = 0, milliseconds;
    double fraction = 0;
    if (!scan_u64(text, &hour) || !scan_after(text, ':', &minute) || hour > 24 || minute > 59)
        return false;
    if (scan_after(text, ':', &second) && (**text == '.' || **text == ',') &&
        !(*text = cell_number(*text, **text, &fraction)))
        return false;
    if (scan_after(text, ':', &milliseconds))
        fraction = (double)milliseconds / 1000;

    *text += strspn(*text, " ");
    bool afternoon = strncasecmp(*text, "PM", 2) == 0;
    if (afternoon || strncasecmp(*text, "AM", 2) == 0) {
        hour = hour % 12 + (afternoon ? 12 : 0);
        *text += 2;
    }
    *seconds = (double)(hour * HOUR_S + minute * 60 + second) + fraction;
    return second <= 60 && fraction < 1 && (hour < 24 || *seconds == DAY_S);
}

static bool parse_zone(const char *text, struct timestamp *stamp)
{
    uint64_t hours = 0, minutes = 0;
    char sign = *text;
    if (scan_after(&text, sign == '-' ? '-' : '+', &hours)) {
        if (!scan_after(&text, ':', &minutes) && hours > 14) {
            minutes = hours % 100;
            hours /= 100;
        }
        if (*text)
            return false;
    } else if (strcmp(text, "Z") != 0 && strcmp(text, "UTC") != 0 && strcmp(text, "GMT") != 0) {
        return !*text;
    }
    stamp->seconds += (sign == '-' ? 1 : -1) * (double)(hours * HOUR_S + minutes * 60);
    if (stamp->form == STAMP_LOCAL)
        stamp->form = STAMP_UTC;
    return true;
}

bool timestamp_parse(const char *text, struct timestamp *stamp)
{
    *stamp = (struct timestamp){.form = STAMP_UNDATED};
    bool has_date = scan_date(&text, stamp) || scan_month_name_date(&text, stamp);
    if (stamp->days[0] < 0 && stamp->days[1] < 0)
        return false;
    if (!has_date)
        skip_yearless_date(&text);
    return (has_date && !*text) ||
           (scan_time_of_day(&text, &stamp->seconds) && parse_zone(text, stamp));
}

bool timestamp_settle_date(struct timestamp *stamp, enum date_order order)
{
    if (stamp->form != STAMP_AMBIGUOUS_DATE || order == DATES_UNKNOWN)
        return true;
    stamp->form = STAMP_LOCAL;
    stamp->days[0] = stamp->days[order == MONTH_FIRST];
    return stamp->days[0] >= 0;
}

static long utc_offset_s(double utc_s)
{
    struct tm local = {0};
    localtime_r(&(time_t){(time_t)utc_s}, &local);
    return local.tm_gmtoff;
}

double timestamp_utc_s(const struct timestamp *stamp)
{
    double utc_s = (double)stamp->days[0] * DAY_S + stamp->seconds;
    if (stamp->form == STAMP_AMBIGUOUS_DATE && (stamp->days[0] < 0) != (stamp->days[1] < 0))
        utc_s = (double)stamp->days[stamp->days[0] < 0] * DAY_S + stamp->seconds;
    else if (stamp->form != STAMP_LOCAL)
        return stamp->form == STAMP_UTC ? utc_s : NAN;
    struct tm local;
    time_t whole = (time_t)utc_s;
    gmtime_r(&whole, &local);
    local.tm_isdst = -1;
    utc_s += (double)(mktime(&local) - whole);

    /* The hour that comes twice when summer time ends is taken to be the first of the two. */
    return utc_offset_s(utc_s - HOUR_S) == utc_offset_s(utc_s) + HOUR_S ? utc_s - HOUR_S : utc_s;
}

double spreadsheet_day_utc_s(double day)
{
    enum { DAY_OF_1970 = 25569 };
    struct timestamp stamp = {.form = STAMP_LOCAL, .seconds = (day - DAY_OF_1970) * DAY_S};
    return day >= 40000 && day < 60000 ? timestamp_utc_s(&stamp) : NAN;
}

double timestamp_step_s(const struct timestamp *from, const struct timestamp *to)
{
    double step_s = to->seconds - from->seconds;
    if (to->form == STAMP_UNDATED)
        return step_s < -DAY_S / 2.0 ? step_s + DAY_S : step_s;
    if (to->form != STAMP_AMBIGUOUS_DATE)
        return step_s + (double)(to->days[0] - from->days[0]) * DAY_S;

    /* The same day or the next is safe; the other order would make it a month. */
    for (size_t order = 0; order < 2; order++) {
        time_t days = to->days[order] - from->days[order];
        if (to->days[order] >= 0 && from->days[order] >= 0 && (days == 0 || days == 1))
            return step_s + (double)days * DAY_S;
    }
    for (size_t order = 0; order < 2; order++)
        if (to->days[order] >= 0 && from->days[order] >= 0 &&
            (to->days[!order] < 0 || from->days[!order] < 0))
            return step_s + (double)(to->days[order] - from->days[order]) * DAY_S;
    return NAN;
}

/* Only a jump in the file's times is corrected, since the file may be from another time zone. */
double elapsed_in_local_step_s(double from_utc_s, double step_s)
{
    if (isnan(from_utc_s) || fabs(step_s) < HOUR_S / 4.0)
        return step_s;
    for (long change_s = -HOUR_S; change_s <= HOUR_S; change_s += 2L * HOUR_S) {
        double elapsed_s = step_s - (double)change_s;
        if (elapsed_s > 0 &&
            utc_offset_s(from_utc_s + elapsed_s) - utc_offset_s(from_utc_s) == change_s &&
            (step_s < 0 || utc_offset_s(from_utc_s + step_s) != utc_offset_s(from_utc_s)))
            return elapsed_s;
    }
    return step_s;
}
