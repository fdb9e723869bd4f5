/* Number formatting, ten times as fast as printf. Each call returns the end of its text, and may
 * overwrite up to NUMBER_BUFFER_SIZE bytes. */
#pragma once

#include <stdint.h>

enum { NUMBER_BUFFER_SIZE = 64, MAX_DECIMALS = 22, EXACT_DIGITS = 17 };

/* `steps` times ten to the power of minus `decimals`, exactly, with no trailing zeros. */
char *put_fixed(char *out, uint64_t steps, int decimals);

/* A finite value, to at most 15 significant `digits`, though never with its whole part rounded.
 * With EXACT_DIGITS, it reads back as the same double. */
char *put_real(char *out, double value, int digits);

/* N if `scale` is ten to the power of minus N, within MAX_DECIMALS; else -1. */
int decimals_of_scale(double scale);
