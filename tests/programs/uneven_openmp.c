/* An OpenMP team of two, of which the second has more to do. Usage: uneven_openmp ROUNDS */
#include "program.h"

#include <sys/syscall.h>
#include <unistd.h>

int omp_get_thread_num(void);

KEPT void relax_rows(long turns)
{
    spin(turns);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    long rounds = atol(argv[1]);
#pragma omp parallel num_threads(2)
    {
        bool is_slow = omp_get_thread_num() == 1;
        if (is_slow)
            printf("thread slow %ld\n", syscall(SYS_gettid));
        for (long round = 0; round < rounds; round++) {
            relax_rows(is_slow ? 4000000 : 500000);
#pragma omp barrier
        }
    }
    return 0;
}
