/* One OpenBLAS call on fresh matrices: routine dgemm|dgeadd|dtrsm N, or routine dgemm M N K. */
#include <cblas.h>
#include <stdlib.h>
#include <string.h>

static double* matrix(int rows, int columns, double value) {
  const size_t count = (size_t)rows * columns;
  double* entries = malloc(count * sizeof *entries);
  if (entries == NULL) exit(1);
  for (size_t i = 0; i < count; ++i) entries[i] = value;
  return entries;
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 5) return 2;
  const int m = atoi(argv[2]), n = argc == 5 ? atoi(argv[3]) : m, k = argc == 5 ? atoi(argv[4]) : m;
  double* a = matrix(m, k, 1e-5);
  double* c = matrix(m, n, 1);
  if (strcmp(argv[1], "dgemm") == 0) {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, m, matrix(k, n, 2), k, 1,
                c, m);
  } else if (strcmp(argv[1], "dgeadd") == 0) {
    cblas_dgeadd(CblasColMajor, m, n, 2, a, m, 3, c, m);
  } else if (strcmp(argv[1], "dtrsm") == 0) {
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, m, n, 1, a, m, c, m);
  } else {
    return 2;
  }
  return c[0] > 0 ? 0 : 1;
}
