/* Counts the ways to place 13 queens, with a task for each placement in the first five rows. */
#include "kernels.h"

enum { SIZE = 13, FORKING_ROWS = 5, WHOLE_ROW = (1 << SIZE) - 1, SOLUTIONS = 73712 };

/* The squares of the next row that are attacked, from each direction. */
struct position {
    unsigned row, columns, rising, falling;
    long solutions;
};

static struct position empty_board;

static unsigned free_squares(struct position at)
{
    return ~(at.columns | at.rising | at.falling) & WHOLE_ROW;
}

static struct position with_queen(struct position at, unsigned square)
{
    return (struct position){at.row + 1, at.columns | square, (at.rising | square) << 1,
                             (at.falling | square) >> 1, 0};
}

static long count_serially(struct position at)
{
    long solutions = at.row == SIZE;
    for (unsigned squares = free_squares(at); squares; squares &= squares - 1)
        solutions += count_serially(with_queen(at, squares & -squares));
    return solutions;
}

static void solve(void *context, size_t index, void *positions)
{
    struct position *at = (struct position *)positions + index, next[SIZE];
    if (at->row == FORKING_ROWS) {
        at->solutions = count_serially(*at);
        return;
    }
    size_t count = 0;
    for (unsigned squares = free_squares(*at); squares; squares &= squares - 1)
        next[count++] = with_queen(*at, squares & -squares);
    runtime_fork(context, count, solve, next);
    at->solutions = 0;
    for (size_t i = 0; i < count; i++)
        at->solutions += next[i].solutions;
}

static void nqueens_round(void *context)
{
    runtime_tasks(context, solve, &empty_board);
}

static bool nqueens_is_right(void)
{
    return empty_board.solutions == SOLUTIONS;
}

const struct kernel nqueens_kernel = {
    .name = "nqueens", .round = nqueens_round, .is_right = nqueens_is_right};
