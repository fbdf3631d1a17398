/* A team with a member for each CPU, that meets at a barrier after every few microseconds of work: OpenMP threads, or
 * with USE_MPI, ranks. It prints the nanoseconds that its rounds took. */
#include "program.h"

#ifdef USE_MPI
#include <mpi.h>
#endif

enum {
    ROUNDS = 500000,
    TURNS_IN_ROUND = 4000,
};

KEPT void relax_rows(void)
{
    spin(TURNS_IN_ROUND);
}

int main(void)
{
    int rank = 0;
#ifdef USE_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    for (long round = 0; round < ROUNDS; round++) {
        relax_rows();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    int64_t took_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    MPI_Finalize();
#else
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
#pragma omp parallel
    for (long round = 0; round < ROUNDS; round++) {
        relax_rows();
#pragma omp barrier
    }
    int64_t took_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
#endif
    if (rank == 0)
        printf("%ld\n", took_ns);
    return 0;
}
