/* Formulas are postfix, as tests/cli/helpers/formula.py writes them. A long double holds any
 * register. */
#include "simulator.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STACK_SIZE = 64 };

static const char *after_word(const char *word)
{
    word += strcspn(word, " \n");
    return word + (*word == ' ');
}

/* Branches are written CONDITION [ THEN : ELSE ]. Finds the end of the branch that `word` opens. */
static const char *end_of_branch(const char *word)
{
    for (int depth = 0;;) {
        word = after_word(word);
        if (depth == 0 && (*word == ':' || *word == ']'))
            return word;
        depth += (*word == '[') - (*word == ']');
    }
}

static long double combine(char operation, long double a, long double b)
{
    switch (operation) {
    case '+':
        return a + b;
    case '~':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case '%':
        return fmodl(a, b);
    case '<':
        return a < b;
    case '|':
        return (uint64_t)a | (uint64_t)b;
    default:
        abort();
    }
}

/* Blanks and newlines in a text are written as these two control characters. */
static void print_text(FILE *output, const char *text)
{
    for (; *text && *text != ' ' && *text != '\n'; text++)
        fputc(*text == '\x1f' ? ' ' : *text == '\x1e' ? '\n' : *text, output);
}

static int run(const char *word, struct evaluation *evaluation, FILE *output)
{
    long double stack[STACK_SIZE] = {0}, *top = stack;
    for (; *word && *word != '\n'; word = after_word(word)) {
        if (top < stack || top == stack + STACK_SIZE - 1)
            abort();
        if (isdigit(*word) || *word == '-') {
            *++top = strtold(word, NULL);
        } else if (*word == 't' || *word == 'n') {
            *++top = *word == 't' ? evaluation->time : evaluation->reads;
        } else if (*word == 'c') {
            *++top = evaluation->cpus;
        } else if (*word == 'p') {
            *++top = (long double)clock() / CLOCKS_PER_SEC;
        } else if (*word == '_') {
            *top = floorl(*top);
        } else if (*word == '!') {
            return -(int)*top;
        } else if (*word == '\'') {
            print_text(output, word + 1);
        } else if (*word == '.') {
            if (top > stack)
                fprintf(output, "%.0Lf", floorl(*top--));
        } else if (*word == '[' || *word == ':') {
            if (*word == ':' || (top > stack && *top-- == 0))
                word = end_of_branch(word);
        } else if (*word != ']' && top > stack) {
            top[-1] = combine(*word, top[-1], top[0]);
            top--;
        }
    }
    evaluation->result = *top;
    return 0;
}

int evaluate(const char *formula, struct evaluation *evaluation)
{
    FILE *output = open_memstream(&evaluation->text, &evaluation->length);
    int status = run(formula, evaluation, output);
    fclose(output);
    return status;
}

const char *formula_for(const char *table, const char *key)
{
    char start[64];
    snprintf(start, sizeof start, "\n%s ", key);
    const char *line = strstr(table, start);
    if (!line)
        line = strstr(table, "\n* ");
    return line ? after_word(line + 1) : NULL;
}
