/* An OpenMP team of two, of which the second has more to do; or with a second argument, an even one that does little
 * but meet at barriers. Usage: uneven_openmp ROUNDS [even] */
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
    CHECK(argc > 1);
    long rounds = atol(argv[1]);
#pragma omp parallel num_threads(2)
    {
        bool is_slow = argc == 2 && omp_get_thread_num() == 1;
        if (is_slow)
            printf("thread slow %ld\n", syscall(SYS_gettid));
        for (long round = 0; round < rounds; round++) {
            relax_rows(argc > 2 ? 200 : is_slow ? 4000000 : 500000);
#pragma omp barrier
        }
    }
    return 0;
}
