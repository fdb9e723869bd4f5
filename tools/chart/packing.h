/* Compresses a series' points for the page. web/unpack.js is the other half.
 *
 * A column of integers is delta-encoded in blocks of 32. A block is its smallest delta as a zigzag
 * varint, a byte with a width, and then each delta's excess in that many bits. The whole is base64.
 */
#pragma once

#include "chart/series.h"
#include "output/json.h"

/* Where each point is in time. Most meters have the same times, and so get equal objects. */
json_t *pack_times(const struct time_series *series);

/* Each point's mean; and its minimum, maximum and weight, where those tell anything more. */
json_t *pack_values(const struct time_series *series);
