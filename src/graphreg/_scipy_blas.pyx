# cython: language_level=3
"""The addresses of the routines in SciPy's BLAS and LAPACK that csrc/base/blas.hpp lists."""

from scipy.linalg cimport cython_blas, cython_lapack

ADDRESSES = {
    "dgemm": <size_t><void*>cython_blas.dgemm,
    "dgeqrf": <size_t><void*>cython_lapack.dgeqrf,
    "dorgqr": <size_t><void*>cython_lapack.dorgqr,
    "dgeqp3": <size_t><void*>cython_lapack.dgeqp3,
    "dormqr": <size_t><void*>cython_lapack.dormqr,
    "dgetrf": <size_t><void*>cython_lapack.dgetrf,
    "dpotrf": <size_t><void*>cython_lapack.dpotrf,
    "dsyevd": <size_t><void*>cython_lapack.dsyevd,
    "dtrsm": <size_t><void*>cython_blas.dtrsm,
}
