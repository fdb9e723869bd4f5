#include <cstdlib>
#include <omp.h>
#include <unistd.h>

namespace mesh
{
__attribute__((noinline)) int relax(int most)
{
    int team = 0;
#pragma omp parallel
#pragma omp master
    usleep((team = omp_get_num_threads()) == most ? 14000 : 4100);
    return team;
}
} // namespace mesh

int main()
{
    alarm(60);
    for (int streak = 0, most = omp_get_max_threads(); streak < 4;)
        streak = mesh::relax(most) < most ? streak + 1 : 0;
}
