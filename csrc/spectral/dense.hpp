#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "base/blas.hpp"
#include "base/buffer.hpp"
#include "base/random.hpp"
#include "base/runtime.hpp"

// Dense linear algebra on Eigen's storage, with the heavy lifting done by SciPy's BLAS and LAPACK.
namespace graphreg {

using Vector = Eigen::VectorXd;
using Dense = Eigen::MatrixXd;
using DenseIn = Eigen::Ref<const Dense>;
using DenseOut = Eigen::Ref<Dense>;

// A large matrix of fixed size. It has huge pages, which Eigen's own storage does not ask for.
struct Workspace {
  Workspace(Offset rows, Offset columns)
      : storage(rows * columns), matrix(storage.data(), rows, columns) {}

  Buffer<double> storage;
  Eigen::Map<Dense> matrix;
};

Dense random_matrix(Offset rows, Offset columns, Random& random);

// The largest absolute entry: 0 if there is none, and infinite if any is not finite.
double largest_entry(DenseIn a);
double median(Vector values);

// a'b, a b, and c += factor a b. All three share the rows of `a` between the threads.
Dense inner_products(DenseIn a, DenseIn b, Runtime& runtime);
Dense product(DenseIn a, DenseIn b, Runtime& runtime);
void add_product(DenseOut c, double factor, DenseIn a, DenseIn b, Runtime& runtime);

// Removes from x its parts along the orthonormal columns of `basis`.
void project_out(DenseIn basis, DenseOut x, Runtime& runtime);

// In increasing order.
struct Eigenpairs {
  Vector values;
  Dense vectors;
};
Eigenpairs symmetric_eigenpairs(Dense matrix, Runtime& runtime);

// C with C C' = matrix, in the lower triangle; nothing if rounding has left it indefinite.
std::optional<Dense> cholesky_factor(Dense matrix, Runtime& runtime);
// x = op(C)^-1 x.
void solve_triangular(const Dense& lower, Transpose op, DenseOut x, Runtime& runtime);

// P A = L U for a square A. If A is singular, the solutions are not finite.
class PivotedLu {
 public:
  PivotedLu(Dense matrix, Runtime& runtime);

  Dense solve(Dense b, Runtime& runtime) const;

 private:
  struct Factors {
    Dense packed;
    std::vector<int> swaps;
  };
  Factors factors_;
};

// A P = Q T. Each column is perturbed relative to its own size only, however their sizes differ.
class PivotedQr {
 public:
  PivotedQr(Dense matrix, Runtime& runtime);

  // x = op(Q) x.
  void rotate(Transpose op, DenseOut x, Runtime& runtime) const;
  // T P', without its rows of zeros.
  Dense rotated_matrix() const;

 private:
  struct Factors {
    Dense packed;
    Vector reflectors;
    std::vector<int> pivots;
  };
  Factors factors_;
};

}  // namespace graphreg
