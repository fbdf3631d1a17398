/* An MPI job whose rank 1 has more to do than the others. Usage: uneven_mpi ROUNDS */
#include "program.h"

#include <mpi.h>

KEPT void relax_rows(long turns)
{
    spin(turns);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    CHECK(argc == 2);
    for (long round = atol(argv[1]); round > 0; round--) {
        relax_rows(rank == 1 ? 8000000 : 1000000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
