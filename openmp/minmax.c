/* The policy wants only these two of libm, which would take longer to load than all the rest. */
#include <math.h>

double fmin(double a, double b)
{
    return a < b || isnan(b) ? a : b;
}

double fmax(double a, double b)
{
    return a > b || isnan(b) ? a : b;
}
