#include "base/blas.hpp"

#include <vector>

namespace graphreg {
namespace {

Blas routines;

}  // namespace

const Blas& blas() { return routines; }

void load_blas(const std::function<void*(const char* name)>& address_of) {
#define GRAPHREG_BLAS_LOAD(name, ...) \
  routines.name = reinterpret_cast<decltype(routines.name)>(address_of(#name));
  GRAPHREG_BLAS_ROUTINES(GRAPHREG_BLAS_LOAD)
#undef GRAPHREG_BLAS_LOAD
}

void multiply(Transpose op_a, Transpose op_b, int m, int n, int k, const double* a, const double* b,
              double beta, double* c) {
  // Fortran sees each matrix transposed, so it computes C' = op(B)' op(A)'.
  const char trans_a = char(op_a), trans_b = char(op_b);
  const int lda = op_a == Transpose::kNo ? k : m, ldb = op_b == Transpose::kNo ? n : k;
  const double one = 1;
  blas().dgemm(&trans_b, &trans_a, &n, &m, &k, &one, b, &ldb, a, &lda, &beta, c, &n);
}

void orthonormalize_rows(int rows, int columns, double* matrix) {
  const int room = 64 * rows;
  std::vector<double> reflectors(rows), work(room);
  int info;
  blas().dgeqrf(&columns, &rows, matrix, &columns, reflectors.data(), work.data(), &room, &info);
  blas().dorgqr(&columns, &rows, &rows, matrix, &columns, reflectors.data(), work.data(), &room,
                &info);
}

}  // namespace graphreg
