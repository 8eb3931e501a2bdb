/* Passes a count round all ranks, and says where each one ran. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0, size = 0, count = 1;
  char host[256] = "";
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int hop = 0; hop < size; ++hop) {
    MPI_Sendrecv_replace(&count, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ++count;
  }
  gethostname(host, sizeof host - 1);
  printf("%d %s %d\n", rank, host, count);
  return MPI_Finalize();
}
