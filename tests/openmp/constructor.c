/* Two libraries. While dlopen() runs the first one's constructor and holds the loader's lock, a
 * worker makes the second one's first calls to the OpenMP runtime. */
#include <omp.h>
#include <stdio.h>

int count_in_region(void);

#ifdef SECOND
int count_in_region(void)
{
    int count = 0;
    omp_set_dynamic(0);
#pragma omp parallel for reduction(+ : count)
    for (int i = 0; i < 100; i++)
        count++;
    return count;
}
#else
__attribute__((constructor)) static void on_loading(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        printf("%d\n", count_in_region());
    fflush(stdout);
}
#endif
