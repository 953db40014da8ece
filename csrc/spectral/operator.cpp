#include "spectral/operator.hpp"

#include <cmath>

namespace graphreg {
namespace {

// How far a series may amplify what is left of the excluded vectors before they are removed again.
constexpr double kGrowth = 1e5;

}  // namespace

Operator::Operator(std::shared_ptr<const Laplacian> laplacian, bool normalized, Runtime& runtime)
    : laplacian_(std::move(laplacian)) {
  const CsrView& rows = graph();
  const Vector degrees = row_sums(rows, runtime);
  Vector reaches(n());
  // Gershgorin's discs of D^-1 L D.
  for_rows(rows, runtime, [&](Index i, int) {
    reaches[i] = degrees[i];
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      reaches[i] += rows.weights[e] / degrees[i] * degrees[rows.columns[e]];
    }
  });
  const double bound = normalized ? 2 : reaches.maxCoeff();
  const Vector masses = normalized ? degrees : Vector::Ones(n());
  degrees.maxCoeff(&heaviest_row_);
  root_masses_ = masses.cwiseSqrt();
  inverse_root_masses_ = root_masses_.cwiseInverse();
  row_scales_ = (bound * masses).cwiseMax(1e-300).cwiseInverse();
  null_vector_ = root_masses_.normalized();
  log_unit_ = std::log(bound) + (normalized ? 0 : std::log(laplacian_->weight_unit()));
  mean_eigenvalue_ = degrees.dot(row_scales_) / n();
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

// Clenshaw's recurrence, in the variable slope A + offset, which runs from -1 to 1.
Dense Operator::apply(const Series& series, DenseIn x, DenseIn excluded, Runtime& runtime) const {
  const double slope = 2 / (1 - series.lowest), offset = 1 - slope;
  const double growth_per_step = excluded.cols() == 0 ? 0 : std::acosh(-offset);
  Dense result = x;
  for_blocks(x.cols(), [&](Offset first, Offset count) {
    auto columns = result.middleCols(first, count);
    project_out(excluded, columns, runtime);
    const Block source = to_block(columns, inverse_root_masses_, runtime);
    Block newer(n(), int(count), runtime), older(n(), int(count), runtime);
    double growth = 0;
    for (int j = series.degree(); j >= 0; --j) {
      const double factor = j == 0 ? 1 : 2;
      step({factor * slope, factor * offset, -1, series.coefficients[j]}, newer, source, older,
           runtime);
      std::swap(newer, older);
      if ((growth += growth_per_step) < std::log(kGrowth) || j == 0) continue;
      growth = 0;
      for (Block* block : {&newer, &older}) {
        from_block(*block, root_masses_, columns, runtime);
        project_out(excluded, columns, runtime);
        *block = to_block(columns, inverse_root_masses_, runtime);
      }
    }
    from_block(newer, root_masses_, columns, runtime);
    project_out(excluded, columns, runtime);
  });
  return result;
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
  const Vector scales = a_.inverse_root_masses_.cwiseQuotient(a_.row_scales_);
  Dense result = x;
  if (is_pseudo_) project_out(a_.null_vector_, result, runtime);
  for_blocks(x.cols(), [&](Offset first, Offset count) {
    const Block b = to_block(result.middleCols(first, count), scales, runtime);
    Block solution(a_.n(), int(count), runtime);
    const Runtime::Unreported inner(runtime);
    const AnchoredSystem::Result solved = system_.solve(b, solution, {}, runtime);
    converged &= solved.converged;
    residual = std::max(residual, *std::ranges::max_element(solved.residual));
    most_iterations = std::max(most_iterations, solved.iterations);
    from_block(solution, a_.root_masses_, result.middleCols(first, count), runtime);
  });
  if (is_pseudo_) project_out(a_.null_vector_, result, runtime);
  return result;
}

}  // namespace graphreg
