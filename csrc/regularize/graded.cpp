#include "regularize/graded.hpp"

namespace graphreg {

GradedKernel::GradedKernel(Dense b, Dense r, Runtime& runtime)
    : qr_(std::move(b), runtime), t_(qr_.rotated_matrix().transpose()) {
  // A multiple of the identity, as with a whole spectrum and no repeats, is its own rotation.
  if (r != r(0, 0) * Dense::Identity(r.rows(), r.cols())) {
    qr_.rotate(Transpose::kYes, r, runtime);
    r.transposeInPlace();
    qr_.rotate(Transpose::kYes, r, runtime);
  }
  r.topLeftCorner(t_.cols(), t_.cols()) += inner_products(t_, t_, runtime);
  factor_ = cholesky_factor(std::move(r), runtime);
}

GradedKernel::Solution GradedKernel::solve(Dense y, Runtime& runtime) const {
  qr_.rotate(Transpose::kYes, y, runtime);
  solve_triangular(*factor_, Transpose::kNo, y, runtime);
  solve_triangular(*factor_, Transpose::kYes, y, runtime);
  Dense modes = product(t_, y.topRows(t_.cols()), runtime);
  qr_.rotate(Transpose::kNo, y, runtime);
  return {std::move(y), std::move(modes)};
}

Vector GradedKernel::inverse_diagonal(Runtime& runtime) const {
  Dense root = Dense::Identity(factor_->rows(), factor_->rows());
  qr_.rotate(Transpose::kYes, root, runtime);
  solve_triangular(*factor_, Transpose::kNo, root, runtime);
  return root.colwise().squaredNorm();
}

}  // namespace graphreg
