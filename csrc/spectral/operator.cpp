#include "spectral/operator.hpp"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "graph/powers.hpp"
#include "linalg/clusters.hpp"

namespace graphreg {
namespace {

// How far a series may amplify what is left of the excluded vectors before they are removed again.
constexpr double kGrowth = 1e7;

// No eigenvalue of L exceeds the largest ratio of (D + W) x to a positive x. Power iteration from
// the degrees tightens that, and so shortens every series.
double eigenvalue_bound(const CsrView& rows, const Vector& degrees, Runtime& runtime) {
  Vector x, image = degrees;
  double bound = INFINITY;
  for (int pass = 0; pass < 4; ++pass) {
    x = (image / image.maxCoeff()).cwiseMax(1e-30);
    for_rows(rows, runtime, [&](Index i, int) {
      double sum = degrees[i] * x[i];
      for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
        sum += rows.weights[e] * x[rows.columns[e]];
      }
      image[i] = sum;
    });
    bound = std::min(bound, image.cwiseQuotient(x).maxCoeff());
  }
  return bound;
}

}  // namespace

Operator::Operator(std::shared_ptr<const Laplacian> laplacian, bool normalized, Runtime& runtime)
    : laplacian_(std::move(laplacian)), is_normalized_(normalized) {
  const CsrView& rows = graph();
  const Vector degrees = row_sums(rows, runtime);
  const double bound = normalized ? 2 : eigenvalue_bound(rows, degrees, runtime);
  const Vector masses = normalized ? degrees : Vector::Ones(n());
  degrees.maxCoeff(&heaviest_row_);
  root_masses_ = masses.cwiseSqrt();
  inverse_root_masses_ = root_masses_.cwiseInverse();
  row_scales_ = (bound * masses).cwiseMax(1e-300).cwiseInverse();
  null_vector_ = root_masses_.normalized();
  log_unit_ = std::log(bound) + (normalized ? 0 : std::log(laplacian_->weight_unit()));
  least_diagonal_ = degrees.cwiseProduct(row_scales_).minCoeff();
  mean_eigenvalue_ = degrees.dot(row_scales_) / n();
}

std::shared_ptr<const Operator> Operator::in_safe_units(std::shared_ptr<const Laplacian> laplacian,
                                                        const CsrView& given, bool normalized,
                                                        Runtime& runtime) {
  const auto plain = std::make_shared<Operator>(std::move(laplacian), normalized, runtime);
  if (!plain->underflows(runtime)) return plain;
  // A power of two rounds nothing, and a Laplacian takes weights up to 1e100 as they are.
  const int shift = 320 - std::ilogb(WeightRange(given, runtime).heaviest);
  struct Owned {
    Csr graph;
    std::optional<Laplacian> laplacian;
  };
  const auto owned = std::make_shared<Owned>();
  owned->graph = reweighted(given, runtime, [&](Index, Offset e) {
    return std::max(std::ldexp(given.weights[e], shift), DBL_TRUE_MIN);
  });
  owned->laplacian.emplace(owned->graph.view(), runtime);
  const auto scaled = std::make_shared<Operator>(
      std::shared_ptr<const Laplacian>(owned, &*owned->laplacian), normalized, runtime);
  if (!normalized) scaled->log_unit_ -= shift * std::numbers::ln2;
  return scaled;
}

bool Operator::hangs_by(double share, Runtime& runtime) const {
  return hangs_by_weight(share * laplacian_->range().heaviest, runtime);
}

bool Operator::underflows(Runtime& runtime) const {
  return hangs_by_weight(kNearUnderflow, runtime);
}

bool Operator::hangs_by_weight(double faint, Runtime& runtime) const {
  if (laplacian_->range().lightest > faint) return false;
  const Vector no_anchors = Vector::Zero(n());
  return Clusters(graph(), no_anchors.data(), faint, runtime).count > 1;
}

double Operator::product_cost(Offset columns) const {
  const double blocks = std::ceil(double(columns) / kMaxWidth);
  return (double(graph().entries()) + 5.0 * n()) * (0.25 * blocks + 0.03 * double(columns));
}

Dense Operator::matrix() const {
  const CsrView& rows = graph();
  Dense result = Dense::Zero(n(), n());
  for (Index i = 0; i < n(); ++i) {
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      const double weight = rows.weights[e] * row_scales_[i];
      result(i, i) += weight;
      result(rows.columns[e], i) = -weight * root_masses_[i] / root_masses_[rows.columns[e]];
    }
  }
  return result;
}

Csr Operator::assembled_power(int m, Runtime& runtime) const {
  const double scale = is_normalized_ ? 1 : row_scales_[0];
  const Csr scaled =
      reweighted(graph(), runtime, [&](Index, Offset e) { return graph().weights[e] * scale; });
  Csr result = laplacian_power(scaled.view(), m, is_normalized_, runtime);
  if (is_normalized_) {
    for (double& entry : result.weights) entry = std::ldexp(entry, -m);
  }
  return result;
}

void Operator::step(Terms terms, const Block& x, const Block& source, Block& out,
                    Runtime& runtime) const {
  recur(graph(), row_scales_, terms, x, source, out, runtime);
}

Dense Operator::power(int m, DenseIn x, Runtime& runtime) const {
  Dense result(n(), x.cols());
  for_blocks(x.cols(), [&](Offset first, Offset count) {
    Block current = to_block(x.middleCols(first, count), inverse_root_masses_, runtime);
    Block next(n(), int(count), runtime);
    for (int k = 0; k < m; ++k) {
      step({1, 0, 0, 0}, current, current, next, runtime);
      std::swap(current, next);
    }
    from_block(current, root_masses_, result.middleCols(first, count), runtime);
  });
  return result;
}

Dense Operator::apply(const Series& series, DenseIn x, DenseIn excluded, Runtime& runtime) const {
  Dense result = x;
  project_out(excluded, result, runtime);
  Scratch scratch;
  filter(series, result, excluded, scratch, runtime);
  return result;
}

// Clenshaw's recurrence, in the variable slope A + offset, which runs from -1 to 1.
void Operator::filter(const Series& series, DenseOut x, DenseIn excluded, Scratch& scratch,
                      Runtime& runtime) const {
  const double slope = 2 / (1 - series.lowest), offset = 1 - slope;
  const double growth_per_step = excluded.cols() == 0 ? 0 : std::exp(std::acosh(-offset));
  const double limit = kGrowth * series.bound();
  for_blocks(x.cols(), [&](Offset first, Offset count) {
    auto columns = x.middleCols(first, count);
    if (!scratch.empty() && scratch[0].width() != block_width(int(count))) scratch.clear();
    while (scratch.size() < 3) scratch.emplace_back(n(), int(count), runtime);
    Block &source = scratch[0], &newer = scratch[1], &older = scratch[2];
    copy_to_block(columns, inverse_root_masses_, source, runtime);
    // Each term brings in rounding errors of its own size, and the first terms are tiny.
    double terms = 0, grown = 0;
    for (int j = series.degree(); j >= 0; --j) {
      // The first two steps must not read what the blocks held before.
      const double factor = j == series.degree() ? 0 : j == 0 ? 1 : 2;
      const double kept = j + 2 > series.degree() ? 0 : -1;
      step({factor * slope, factor * offset, kept, series.coefficients[j]},
           j == series.degree() ? source : newer, source, older, runtime);
      std::swap(newer, older);
      terms += std::abs(series.coefficients[j]);
      grown = grown * growth_per_step + terms;
      if (grown <= limit || j == 0) continue;
      grown = 0;
      for (Block* block : {&newer, &older}) {
        from_block(*block, root_masses_, columns, runtime);
        project_out(excluded, columns, runtime);
        copy_to_block(columns, inverse_root_masses_, *block, runtime);
      }
    }
    from_block(newer, root_masses_, columns, runtime);
  });
  project_out(excluded, x, runtime);
}

// Each step gives two moments, since 2 T_i T_j = T_(i+j) + T_(i-j).
Vector Operator::moments(DenseIn probes, int count, Runtime& runtime) const {
  Block newer = to_block(probes, inverse_root_masses_, runtime);
  Block older(n(), int(probes.cols()), runtime);
  Vector result(count);
  for (int j = 0; 2 * j + 1 < count; ++j) {
    step(j == 0 ? Terms{2, -1, 0, 0} : Terms{4, -2, -1, 0}, newer, newer, older, runtime);
    const auto sums = tally_rows(n(), 1 << 13, runtime, [&](Range rows, Tally& tally) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double mass = root_masses_[i] * root_masses_[i];
        for (int c = 0; c < probes.cols(); ++c) {
          tally.first[c] += mass * newer[i][c] * newer[i][c];
          tally.second[c] += mass * newer[i][c] * older[i][c];
        }
      }
    });
    for (const int odd : {0, 1}) {
      const PerColumn each = total(sums, odd ? &Tally::second : &Tally::first);
      const double mean = std::accumulate(each.begin(), each.end(), 0.0) / double(probes.cols());
      result[2 * j + odd] = j == 0 ? mean : 2 * mean - result[odd];
    }
    std::swap(newer, older);
  }
  return result;
}

Inverse::Inverse(const Operator& a, const Vector& anchors, const SolveOptions& options,
                 Runtime& runtime)
    : a_(a),
      is_pseudo_(anchors.size() == 0),
      system_(*a.laplacian_, in_graph_units(a, anchors), options, runtime) {}

// A right side that sums to zero sends nothing to the ground, so any one row may be held.
Buffer<double> Inverse::in_graph_units(const Operator& a, const Vector& anchors) {
  Buffer<double> result(a.n(), 0);
  if (anchors.size() == 0) result[a.heaviest_row_] = kHeld;
  const double stiffest = AnchoredSystem::kStiffestAnchor * a.laplacian_->range().heaviest;
  for (Offset i = 0; i < anchors.size(); ++i) {
    result[i] = anchors[i] == kHeld ? kHeld : std::min(anchors[i] / a.row_scales_[i], stiffest);
  }
  return result;
}

Dense Inverse::apply(DenseIn x, Runtime& runtime) {
  Dense result = x;
  if (is_pseudo_) project_out(a_.null_vector_, result, runtime);
  solve(result, 1, runtime);
  return result;
}

void Inverse::solve(DenseOut x, double factor, Runtime& runtime) {
  const Vector scales = factor * a_.current_scales();
  for_blocks(x.cols(), [&](Offset first, Offset count) {
    const Block b = to_block(x.middleCols(first, count), scales, runtime);
    Block solution(a_.n(), int(count), runtime);
    const Runtime::Unreported inner(runtime);
    const AnchoredSystem::Result solved = system_.solve(b, solution, {}, runtime);
    converged &= solved.converged;
    residual = std::max(residual, *std::ranges::max_element(solved.residual));
    most_iterations = std::max(most_iterations, solved.iterations);
    from_block(solution, a_.root_masses_, x.middleCols(first, count), runtime);
  });
  if (is_pseudo_) project_out(a_.null_vector_, x, runtime);
}

}  // namespace graphreg
