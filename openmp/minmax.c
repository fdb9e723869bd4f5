/* The policy needs only these two functions from libm, which takes longer to load than this
 * library. */
#include <math.h>

double fmin(double a, double b)
{
    return a < b || isnan(b) ? a : b;
}

double fmax(double a, double b)
{
    return a > b || isnan(b) ? a : b;
}
