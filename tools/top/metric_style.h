/* How each metric is displayed: its name, number format, colour, bar and sparkline. */
#pragma once

#include "output/format.h"
#include "top/terminal.h"
#include "top/topology_tree.h"

const char *metric_name(enum top_metric metric);
const char *metric_unit(enum top_metric metric);

/* With a ~ before an estimate, and "-" where it is unknown. */
struct value_text metric_number(const struct metric_history *history, enum top_metric metric);

enum text_style metric_text_style(const struct topology_node *node, enum top_metric metric,
                                  double value);

/* The values of the shortest and the tallest bar, shared by all nodes of one kind. */
struct bar_range {
    double low, high;
};

struct bar_range metric_range(const struct topology_tree *tree, enum scope_kind kind,
                              enum top_metric metric);

/* Draws nothing for an unknown value. A plain `style` is replaced by one for the bar's height. */
void draw_bar(int row, int column, enum text_style style, double value, struct bar_range range);

/* The newest value is at the right, and an unknown value is blank. */
void draw_sparkline(const struct topology_tree *tree, const struct topology_node *node,
                    enum top_metric metric, int row, int column, int width);
