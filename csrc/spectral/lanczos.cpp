#include "spectral/lanczos.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace graphreg {
namespace {

struct Normalized {
  Dense block;
  double least_length;  // of any unit combination of the columns before
};

// Makes the columns orthonormal among themselves. Directions lost to rounding are replaced by
// random ones.
Normalized normalize(DenseIn given, Random& random, Runtime& runtime) {
  const auto [squares, axes] = symmetric_eigenpairs(inner_products(given, given, runtime), runtime);
  const double least = std::max(1e-14 * squares.maxCoeff(), 1e-280);
  Dense block = product(
      given, axes * squares.cwiseMax(least).cwiseSqrt().cwiseInverse().asDiagonal(), runtime);
  for (Offset c = 0; c < block.cols() && squares[c] < least; ++c) {
    block.col(c) += 1e-9 / std::sqrt(block.rows()) * random_matrix(block.rows(), 1, random);
  }
  return {std::move(block), std::sqrt(std::max(squares[0], 0.0))};
}

Dense orthonormalized(DenseIn block, DenseIn basis, Random& random, Runtime& runtime) {
  Normalized result = normalize(block, random, runtime);
  for (int pass = 0; pass < 6; ++pass) {
    project_out(basis, result.block, runtime);
    result = normalize(result.block, random, runtime);
    if (result.least_length > 0.5) break;
  }
  return std::move(result.block);
}

// A block of b vectors finds at most b copies of an eigenvalue, so more may hide behind that many.
Index before_hidden_copies(const Vector& values, Index count, int block) {
  for (Index last = block - 1; last < count; ++last) {
    if (values[last - block + 1] - values[last] < 1e-7 * values[last]) return last + 1;
  }
  return count;
}

}  // namespace

RitzPairs largest_eigenpairs(const LanczosSearch& search, DenseIn known, Random& random,
                             Runtime& runtime) {
  const Offset n = known.rows(), first = known.cols(), b = search.block_size();
  const Offset room = std::min<Offset>(search.basis_size(), n - first);
  require_memory(8.0 * double(n) * double(2 * first + room + 2 * search.wanted + 8 * b),
                 message("A search for ", first + search.wanted - 1, " eigenvectors"));
  Workspace workspace(n, first + room);
  auto& all = workspace.matrix;
  all.leftCols(first) = known;
  auto basis = all.rightCols(room);
  Dense projected = Dense::Zero(room, room);
  Dense next = orthonormalized(random_matrix(n, b, random), known, random, runtime);

  // The newest block is coupled to the columns from `coupled` on.
  for (Offset size = 0, coupled = 0, step = 1;; ++step) {
    basis.middleCols(size, b) = next;
    Dense image = std::move(next);
    search.apply(image);
    projected.block(size, size, b, b) = inner_products(basis.middleCols(size, b), image, runtime);
    if (!projected.block(size, size, b, b).allFinite()) return {};
    add_product(image, -1, basis.middleCols(coupled, size + b - coupled),
                projected.block(size, coupled, b, size + b - coupled).transpose(), runtime);
    coupled = size;
    size += b;
    Dense coupling = Dense::Zero(b, b);
    if (first + size < n) {
      next = orthonormalized(image, all.leftCols(first + size), random, runtime);
      coupling = inner_products(next, image, runtime);
    }
    const bool is_full = size + b > room;
    if (!is_full) projected.block(size, coupled, b, b) = coupling;
    // Looking costs size^3, against n size b for a step.
    const bool is_time_to_look = step % (1 + size * size / (n * b)) == 0 && size >= search.wanted;
    if (!is_full && !is_time_to_look) continue;

    Eigenpairs ritz = symmetric_eigenpairs(projected.topLeftCorner(size, size), runtime);
    ritz.values.reverseInPlace();
    ritz.vectors.rowwise().reverseInPlace();
    const Dense leaks = coupling * ritz.vectors.bottomRows(b);
    const Vector residuals = leaks.colwise().norm().transpose().cwiseQuotient(ritz.values);
    const auto leading = [&](const auto& holds) {
      Index count = 0;
      while (count < search.wanted && holds(count)) ++count;
      return count;
    };
    const Index in_range =
        leading([&](Index j) { return ritz.values[j] * search.range >= ritz.values[0]; });
    const Index of_interest =
        leading([&](Index j) { return j < in_range && ritz.values[j] > search.floor; });
    const Index found =
        leading([&](Index j) { return j < of_interest && residuals[j] <= search.tol; });
    runtime.report("eigenvectors", double(found) / search.wanted);
    // Values only rise, so those out of range now may yet come in, if time is left.
    const bool has_had_time = is_full || size >= 2 * found + 4 * b;
    if (found == search.wanted || (found == of_interest && has_had_time) ||
        step >= search.max_steps || first + size == n) {
      const Index count = before_hidden_copies(ritz.values, found, int(b));
      return {ritz.values.head(count), residuals.head(count),
              product(basis.leftCols(size), ritz.vectors.leftCols(count), runtime)};
    }
    if (!is_full) continue;

    const Offset kept = search.wanted + (size - search.wanted) / 3;
    basis.leftCols(kept) = product(basis.leftCols(size), ritz.vectors.leftCols(kept), runtime);
    projected.setZero();
    projected.diagonal().head(kept) = ritz.values.head(kept);
    projected.block(kept, 0, b, kept) = leaks.leftCols(kept);
    size = kept;
    coupled = 0;
  }
}

}  // namespace graphreg
