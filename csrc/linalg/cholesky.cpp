#include "linalg/cholesky.hpp"

#include <Eigen/SparseCholesky>
#include <cmath>

#include "base/errors.hpp"
#include "base/interruptible.hpp"
#include "base/machine.hpp"

namespace graphreg {
namespace {

using Matrix = Eigen::SparseMatrix<double, Eigen::ColMajor, Index>;

// Eigen's ordering needs elbow room, and all of it must be within reach of its 32-bit indices.
constexpr double kMaxEntries = 1.5e9;

void require_factor_fits(double entries) {
  const std::string what = message("solver=\"cholesky\" (try \"auto\"): a factor with ",
                                   std::llround(entries), " entries or more");
  require_memory(12 * entries, what);
  if (entries > kMaxEntries) throw TooLarge(what + " is past the limit of 1.5 billion");
}

// The upper triangle in the given order. Held rows become rows of the identity.
Matrix upper_triangle(const CsrView& graph, const double* anchors, const EliminationOrder& order,
                      Runtime& runtime) {
  require_factor_fits(double(graph.entries() + graph.n));
  const auto is_held = [&](Index i) { return anchors && anchors[i] == kHeld; };
  const auto is_above = [&](Index j, Index i) { return (order[j] < order[i]) & !is_held(j); };
  Buffer<Index> lengths(graph.n);
  for_rows(graph, runtime, [&](Index i, int) {
    Index length = 1;
    for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      length += is_above(graph.columns[e], i);
    }
    lengths[order[i]] = is_held(i) ? 1 : length;
  });
  const auto starts = prefix_sums<Index>(graph.n, [&](Offset k) { return lengths[k]; }, runtime);
  Matrix matrix(graph.n, graph.n);
  matrix.resizeNonZeros(starts[graph.n]);
  std::ranges::copy(starts, matrix.outerIndexPtr());
  Index* const rows = matrix.innerIndexPtr();
  double* const values = matrix.valuePtr();
  for_rows(graph, runtime, [&](Index i, int) {
    Index out = starts[order[i]];
    double diagonal = anchors ? anchors[i] : 0;
    // An entry that is not kept is overwritten, in the end by the diagonal.
    for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1] && !is_held(i); ++e) {
      diagonal += graph.weights[e];
      rows[out] = order[graph.columns[e]];
      values[out] = -graph.weights[e];
      out += is_above(graph.columns[e], i);
    }
    rows[out] = order[i];
    values[out] = is_held(i) ? 1 : diagonal;
  });
  return matrix;
}

struct Fill {
  double entries, operations;
};

// Counts the factor's entries on its elimination tree, and gives up as soon as they cannot fit.
Fill count_fill(const Matrix& upper, Runtime& runtime, double enough_operations = INFINITY) {
  std::vector<Index> parents(upper.cols(), -1), visited_by(upper.cols(), -1);
  std::vector<Index> heights(upper.cols());
  Offset entries = 0, next_check = 1 << 22;
  const auto so_far = [&] {
    double operations = 0;
    for (const double height : heights) operations += height * height;
    return Fill{double(entries), operations};
  };
  for (Index column = 0; column < upper.cols(); ++column) {
    visited_by[column] = column;
    for (Matrix::InnerIterator entry(upper, column); entry; ++entry) {
      for (Index i = entry.index(); visited_by[i] != column; i = parents[i], ++entries) {
        if (parents[i] < 0) parents[i] = column;
        visited_by[i] = column;
        ++heights[i];
      }
    }
    if (entries < next_check) continue;
    next_check = entries + (1 << 22);
    require_factor_fits(double(entries));
    if (so_far().operations > enough_operations) break;
    runtime.poll();
  }
  return so_far();
}

// Whether a few rows show that neither of FillBound's figures can be of use, as on most graphs.
bool is_far_too_wide(const CsrView& graph) {
  const double useless = 600.0 * double(graph.entries() + graph.n) + 1e5;
  if (std::pow(double(graph.entries()) - 2.0 * graph.n, 3) / 3 < useless) return false;
  double envelope = 0;
  for (Index i = graph.n - 1; i >= 0 && envelope < useless; i -= 7) {
    Index low = i;
    for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      low = std::min(low, graph.columns[e]);
    }
    envelope += double(i - low) * (i - low);
  }
  return envelope >= useless;
}

}  // namespace

FillBound::FillBound(const CsrView& graph, Runtime& runtime) {
  if (is_far_too_wide(graph)) {
    in_reverse_order = with_best_order = std::numeric_limits<double>::infinity();
    return;
  }
  Buffer<Index> lowest(graph.n), surplus(graph.n);
  for_rows(graph, runtime, [&](Index i, int) {
    Index low = i, earlier = 0;
    for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      low = std::min(low, graph.columns[e]);
      earlier += graph.columns[e] < i;
    }
    lowest[i] = low;
    surplus[i] = std::max(earlier - 1, 0);
  });
  // Fill stays inside the envelope. And without its surplus edges the graph is a forest, so that
  // eliminating leaves and chains leaves at most two rows for each of them, and in reverse order
  // each adds at most one entry to a column.
  double envelope = 0, cycles = 0;
  for (Index i = graph.n - 1, low = i; i >= 0; --i) {
    low = std::min(low, lowest[i]);
    envelope += double(i - low) * (i - low);
    cycles += surplus[i];
  }
  in_reverse_order = std::min(envelope, graph.n * (1 + cycles) * (1 + cycles));
  with_best_order = std::min(in_reverse_order, 4.0 * graph.n + std::pow(2 * cycles, 3) / 3);
}

EliminationOrder elimination_order(const CsrView& graph, const FillBound& bound, Runtime& runtime) {
  EliminationOrder order(graph.n);
  std::iota(order.rbegin(), order.rend(), 0);
  // Looking for a better order costs about this much itself.
  if (bound.in_reverse_order <= 200.0 * double(graph.entries() + graph.n)) return order;
  const auto minimum_degree =
      [upper = std::make_shared<Matrix>(upper_triangle(graph, nullptr, order, runtime))] {
        Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, Index> eliminated;
        Eigen::AMDOrdering<Index>()(upper->selfadjointView<Eigen::Upper>(), eliminated);
        return eliminated;
      };
  const auto eliminated = run_interruptibly(graph.entries() > 100'000, runtime, minimum_degree);
  for (Index k = 0; k < graph.n; ++k) order[graph.n - 1 - eliminated.indices()[k]] = k;
  return order;
}

double count_operations(const CsrView& graph, const EliminationOrder& order, double enough,
                        Runtime& runtime) {
  try {
    return count_fill(upper_triangle(graph, nullptr, order, runtime), runtime, enough).operations;
  } catch (const TooLarge&) {
    return std::numeric_limits<double>::infinity();
  }
}

// Exposes the factorisation of a matrix that is already ordered, which spares Eigen two copies.
struct Cholesky::Factor
    : Eigen::SimplicialLDLT<Matrix, Eigen::Upper, Eigen::NaturalOrdering<Index>> {
  explicit Factor(const Matrix& upper) {
    analyzePattern_preordered(upper, true);
    factorize_preordered<true>(upper);
  }
  const Matrix& below_diagonal() const { return m_matrix; }
  const double* pivots() const { return m_diag.data(); }
};

Cholesky::Cholesky(const CsrView& graph, const double* anchors,
                   std::shared_ptr<const EliminationOrder> order, Runtime& runtime)
    : anchors_(anchors, anchors + graph.n), order_(std::move(order)) {
  auto upper = std::make_shared<Matrix>();
  upper_triangle(graph, anchors, *order_, runtime).swap(*upper);
  const bool is_long = graph.n > 500 && count_fill(*upper, runtime).entries > 3e5;
  factor_ =
      run_interruptibly(is_long, runtime, [upper] { return std::make_shared<Factor>(*upper); });
  if (factor_->info() != Eigen::Success) {
    throw std::invalid_argument("solver=\"cholesky\" met a zero pivot on this graph; use \"cg\"");
  }
}

bool Cholesky::has_anchors(const double* anchors) const {
  return std::equal(anchors_.begin(), anchors_.end(), anchors);
}

bool Cholesky::is_definite() const { return factor_->vectorD().minCoeff() > 0; }

PerColumn Cholesky::add_solution(const double* r, Block& x, Runtime& runtime) const {
  const Index n = x.rows();
  const int width = x.width();
  const EliminationOrder& order = *order_;
  Buffer<double> y(Offset(n) * width);
  runtime.for_each(
      n, [&](Offset i) { std::copy_n(r + i * width, width, &y[Offset(order[i]) * width]); });
  const Matrix& lower = factor_->below_diagonal();
  kernels_for(width).solve_factored(
      {n, lower.outerIndexPtr(), lower.innerIndexPtr(), lower.valuePtr(), factor_->pivots()},
      y.data());
  const auto changes = tally_rows(n, 1 << 14, runtime, [&](Range rows, Tally& tally) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (int c = 0; c < width; ++c) {
        const double change = y[Offset(order[i]) * width + c];
        x[i][c] += change;
        tally.first[c] = std::max(tally.first[c], std::abs(change));
      }
    }
  });
  return largest(changes, &Tally::first);
}

}  // namespace graphreg
