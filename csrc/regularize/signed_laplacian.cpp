#include "regularize/signed_laplacian.hpp"

#include <cmath>

namespace graphreg {
namespace {

// Runs body(in, out) on each block of x, with `out` zero at first.
template <class Body>
Dense by_blocks(DenseIn x, const Vector& ones, Runtime& runtime, const Body& body) {
  Dense result(x.rows(), x.cols());
  for_blocks(x.cols(), [&](Offset first, Offset count) {
    Block out(Index(x.rows()), int(count), runtime);
    body(to_block(x.middleCols(first, count), ones, runtime), out);
    from_block(out, ones, result.middleCols(first, count), runtime);
  });
  return result;
}

// Knuth's two-sum carries what each addition rounds away.
struct ExactSum {
  void add(double term) {
    const double next = high + term, taken = next - high;
    low += (high - (next - taken)) + (term - taken);
    high = next;
  }

  double high = 0, low = 0;
};

}  // namespace

// A row's sum nearly cancels, and an ill-conditioned matrix magnifies any change to it. So the unit
// is a power of two, and the sum is exact.
SignedLaplacian::SignedLaplacian(Index n, const CsrView& matrix,
                                 const std::function<Index(Index)>& source,
                                 const std::function<Index(Index, Index)>& row_of, Runtime& runtime)
    : diagonal(Vector::Zero(n)), excess(n), ones(Vector::Ones(n)) {
  const auto length = [&](Index i) {
    const Index own = source(i);
    Offset count = 0;
    for (Offset e = matrix.offsets[own]; e < matrix.offsets[own + 1]; ++e) {
      if (matrix.columns[e] == own) diagonal[i] += matrix.weights[e];
      count += matrix.columns[e] != own;
    }
    return count;
  };
  edges = Csr::with_row_lengths(n, length, runtime);
  unit = std::exp2(std::logb(std::max(diagonal.maxCoeff(), 1e-300)));
  diagonal /= unit;
  for_rows(edges.view(), runtime, [&](Index i, int) {
    const Index own = source(i);
    ExactSum sum{diagonal[i]};
    for (Offset e = matrix.offsets[own], out = edges.offsets[i]; e < matrix.offsets[own + 1]; ++e) {
      if (matrix.columns[e] == own) continue;
      edges.columns[out] = row_of(own, matrix.columns[e]);
      edges.weights[out] = -matrix.weights[e] / unit;
      sum.add(-edges.weights[out++]);
    }
    excess[i] = sum.high + sum.low;
  });
}

Dense SignedLaplacian::apply(DenseIn x, Runtime& runtime) const {
  Dense result = by_blocks(x, ones, runtime, [&](const Block& in, Block& out) {
    recur(edges.view(), ones, {1, 0, 0, 0}, in, in, out, runtime);
  });
  result += excess.asDiagonal() * x;
  return result;
}

std::optional<Cholesky> SignedLaplacian::factorise(const Vector& anchors,
                                                   std::shared_ptr<const EliminationOrder> order,
                                                   Runtime& runtime) const {
  try {
    Cholesky factor(edges.view(), Vector(excess + anchors).data(), std::move(order), runtime);
    if (factor.is_definite()) return factor;
  } catch (const std::invalid_argument&) {
    // A zero pivot, which has another cause here than in a graph.
  }
  return std::nullopt;
}

Dense SignedLaplacian::solve(const Cholesky& factor, DenseIn r, Runtime& runtime) const {
  return by_blocks(r, ones, runtime,
                   [&](const Block& in, Block& out) { factor.add_solution(in[0], out, runtime); });
}

}  // namespace graphreg
