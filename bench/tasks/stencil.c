/* A blast in a cube, on a staggered mesh as in Lagrangian hydrodynamics. A step is three loops over
 * rows: elements find their stress, nodes gather it into velocity, and elements gather that back.
 */
#include "kernels.h"

#include <math.h>

enum { SIDE = 96, PLANE = SIDE * SIDE, CELLS = SIDE * PLANE, INNER = SIDE - 2 };

#define TIME_STEP 0.02
#define GAMMA     1.4

/* Element i has the nodes i, i + 1, i + SIDE and so on at its corners. The outer nodes are fixed.
 */
static double *volume, *energy, *stress, *expansion, *velocity[3];

static const ptrdiff_t strides[3] = {1, SIDE, PLANE};

/* The difference across a cube along one axis, averaged over its four edges. */
static inline double slope(const double *corner, size_t axis)
{
    ptrdiff_t along = strides[axis], u = strides[(axis + 1) % 3], v = strides[(axis + 2) % 3];
    return (corner[along] + corner[along + u] + corner[along + v] + corner[along + u + v] -
            corner[0] - corner[u] - corner[v] - corner[u + v]) /
           4;
}

static size_t element_row(size_t row)
{
    return row / (SIDE - 1) * PLANE + row % (SIDE - 1) * SIDE;
}

void stress_range(size_t begin, size_t end, void *data)
{
    (void)data;
    for (size_t row = begin; row < end; row++) {
        for (size_t i = element_row(row), last = i + SIDE - 1; i < last; i++) {
            double pressure = (GAMMA - 1) * energy[i] / volume[i];
            double sound = sqrt(GAMMA * pressure * volume[i]);
            double squeeze = expansion[i] < 0 ? -expansion[i] : 0;
            stress[i] = pressure + squeeze * (squeeze + sound / 2) / volume[i];
        }
    }
}

void force_range(size_t begin, size_t end, void *data)
{
    (void)data;
    for (size_t row = begin; row < end; row++) {
        size_t first = row / INNER * PLANE + row % INNER * SIDE;
        for (size_t axis = 0; axis < 3; axis++) {
            double *restrict out = velocity[axis] + 1 + SIDE + PLANE;
            for (size_t i = first; i < first + INNER; i++)
                out[i] -= TIME_STEP * slope(stress + i, axis);
        }
    }
}

void advance_range(size_t begin, size_t end, void *data)
{
    (void)data;
    for (size_t row = begin; row < end; row++) {
        size_t first = element_row(row), last = first + SIDE - 1;
        double *restrict out = expansion;
        for (size_t i = first; i < last; i++)
            out[i] =
                slope(velocity[0] + i, 0) + slope(velocity[1] + i, 1) + slope(velocity[2] + i, 2);
        for (size_t i = first; i < last; i++) {
            volume[i] += TIME_STEP * out[i];
            energy[i] -= TIME_STEP * out[i] * stress[i];
        }
    }
}

static void stencil_prepare(void *context)
{
    (void)context;
    double **fields[] = {&volume,      &energy,      &stress,     &expansion,
                         &velocity[0], &velocity[1], &velocity[2]};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) /* staggered, to share no sets */
        *fields[i] = (double *)allocate(CELLS + PLANE, sizeof(double)) + 72 * i;
    for (size_t i = 0; i < CELLS; i++) {
        volume[i] = 1;
        energy[i] = i == 0 ? 3 : 1;
    }
}

static void stencil_round(void *context)
{
    stress_loop(context, (SIDE - 1) * (SIDE - 1), NULL);
    force_loop(context, INNER * INNER, NULL);
    advance_loop(context, (SIDE - 1) * (SIDE - 1), NULL);
}

/* The blast has begun, the walls have kept the volume, and no axis differs from another. */
static bool stencil_is_right(void)
{
    double growth = 0;
    for (size_t i = 0; i < CELLS; i++)
        growth += volume[i] - 1;
    return volume[0] > 1 && fabs(growth) < 1e-6 && fabs(energy[1] - energy[SIDE]) < 1e-9 &&
           fabs(energy[1] - energy[PLANE]) < 1e-9;
}

const struct kernel stencil_kernel = {.name = "stencil",
                                      .prepare = stencil_prepare,
                                      .round = stencil_round,
                                      .is_right = stencil_is_right};
