/* The table that sums up a comparison, as text, Markdown and CSV. */
#pragma once

#include "compare/comparison.h"

void summary_print(FILE *stream, const struct comparison *comparison);
void summary_write_markdown(FILE *stream, const struct comparison *comparison);
void summary_write_csv(FILE *stream, const struct comparison *comparison);

/* A ratio as "+10.2%", and its interval as "+8.9% to +11.4%". Both are empty if unknown. */
struct value_text format_change(double ratio);
struct value_text format_change_interval(struct interval ratio);

/* False for an interval so wide that its bounds say nothing, as two or three runs give. */
bool is_informative(struct interval ratio);
