/* A distributed matrix product (SUMMA) on a grid of ranks: product N ROWS PANEL. Prints its
   seconds. At each step a panel of A goes along each row of ranks, and then a panel of B down each
   column. */
#include <cblas.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static double* matrix(int rows, int columns, double value) {
  const size_t count = (size_t)rows * columns;
  double* entries = malloc(count * sizeof *entries);
  if (entries == NULL) exit(1);
  for (size_t i = 0; i < count; ++i) entries[i] = value;
  return entries;
}

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int order = atoi(argv[1]), rows = atoi(argv[2]), panel = atoi(argv[3]),
            columns = size / rows;
  const int m = order / rows, n = order / columns, row = rank / columns, column = rank % columns;
  MPI_Comm along, down;
  MPI_Comm_split(MPI_COMM_WORLD, row, column, &along);
  MPI_Comm_split(MPI_COMM_WORLD, column, row, &down);
  double *a = matrix(m, panel, 0), *b = matrix(panel, n, 0), *c = matrix(m, n, 0);

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int step = 0; step < order / panel; ++step) {
    if (step % columns == column)
      for (int i = 0; i < m * panel; ++i) a[i] = step + 1;
    if (step % rows == row)
      for (int i = 0; i < panel * n; ++i) b[i] = 2;
    MPI_Bcast(a, m * panel, MPI_DOUBLE, step % columns, along);
    MPI_Bcast(b, panel * n, MPI_DOUBLE, step % rows, down);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, panel, 1, a, m, b, panel, 1, c, m);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%f\n", MPI_Wtime() - start);
  const int is_right = c[0] == (double)order * (order / panel + 1);
  MPI_Finalize();
  return is_right ? 0 : 1;
}
