#pragma once

#include <functional>

namespace graphreg {

// SciPy's BLAS and LAPACK, with Fortran's conventions: column-major, all arguments by pointer.
// To add a routine, list it here and in src/graphreg/_scipy_blas.pyx.
#define GRAPHREG_BLAS_ROUTINES(ROUTINE)                                                            \
  ROUTINE(dgemm, const char* transa, const char* transb, const int* m, const int* n, const int* k, \
          const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,   \
          const double* beta, double* c, const int* ldc)                                           \
  ROUTINE(dgeqrf, const int* m, const int* n, double* a, const int* lda, double* tau,              \
          double* work, const int* lwork, int* info)                                               \
  ROUTINE(dorgqr, const int* m, const int* n, const int* k, double* a, const int* lda,             \
          const double* tau, double* work, const int* lwork, int* info)                            \
  ROUTINE(dgeqp3, const int* m, const int* n, double* a, const int* lda, int* jpvt, double* tau,   \
          double* work, const int* lwork, int* info)                                               \
  ROUTINE(dormqr, const char* side, const char* trans, const int* m, const int* n, const int* k,   \
          const double* a, const int* lda, const double* tau, double* c, const int* ldc,           \
          double* work, const int* lwork, int* info)                                               \
  ROUTINE(dgetrf, const int* m, const int* n, double* a, const int* lda, int* ipiv, int* info)     \
  ROUTINE(dpotrf, const char* uplo, const int* n, double* a, const int* lda, int* info)            \
  ROUTINE(dsyevd, const char* jobz, const char* uplo, const int* n, double* a, const int* lda,     \
          double* w, double* work, const int* lwork, int* iwork, const int* liwork, int* info)     \
  ROUTINE(dtrsm, const char* side, const char* uplo, const char* transa, const char* diag,         \
          const int* m, const int* n, const double* alpha, const double* a, const int* lda,        \
          double* b, const int* ldb)

struct Blas {
#define GRAPHREG_BLAS_MEMBER(name, ...) void (*name)(__VA_ARGS__) = nullptr;
  GRAPHREG_BLAS_ROUTINES(GRAPHREG_BLAS_MEMBER)
#undef GRAPHREG_BLAS_MEMBER
};

// Python wraps calls that use it inside parallel loops in graphreg._blas.single_threaded_blas.
const Blas& blas();

// Called once, when the package is imported.
void load_blas(const std::function<void*(const char* name)>& address_of);

enum class Transpose : char { kNo = 'N', kYes = 'T' };

// C = op(A) op(B) + beta C for packed row-major matrices, where C is m x n and k is summed over.
void multiply(Transpose op_a, Transpose op_b, int m, int n, int k, const double* a, const double* b,
              double beta, double* c);

// Makes the rows of a packed row-major matrix orthonormal, keeping the span of each leading set.
void orthonormalize_rows(int rows, int columns, double* matrix);

}  // namespace graphreg
