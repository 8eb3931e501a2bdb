// Usage: mpirun ... with_mpi pair|broadcast
#include <mpi.h>

#include "measures.h"

using isobar::bench::Body;

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const auto send = [&](const Body& body) {
    MPI_Send(body.data(), body.size(), MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
  };
  const auto receive = [&](Body& body) {
    MPI_Recv(body.data(), body.size(), MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  const auto broadcast = [](Body& body) {
    MPI_Bcast(body.data(), body.size(), MPI_BYTE, 0, MPI_COMM_WORLD);
  };
  isobar::bench::measure(words[1], {static_cast<std::size_t>(rank), send, receive,
                                    [] { MPI_Barrier(MPI_COMM_WORLD); }, broadcast});
  MPI_Finalize();
}
