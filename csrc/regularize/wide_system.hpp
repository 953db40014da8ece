#pragma once

#include <numbers>

#include "regularize/fit.hpp"
#include "spectral/wide_kernel.hpp"

namespace graphreg {

// A positive definite matrix as U'DU, where U is upper triangular with a diagonal of ones.
template <class Real>
class DenseFactor {
 public:
  using Column = std::vector<Real>;

  // Column j is read down to its diagonal.
  DenseFactor(std::vector<Column> columns, Runtime& runtime) : u_(std::move(columns)) {
    for (std::size_t j = 0; j < u_.size(); ++j) {
      Column& column = u_[j];
      substitute(column, j);
      for (std::size_t i = 0; i < j; ++i) {
        const Real share = column[i] * inverse_pivots_[i];
        column[j] -= share * std::exchange(column[i], share);
      }
      inverse_pivots_.push_back(1 / column[j]);
      runtime.poll();
    }
  }

  Column solve(Column x) const {
    substitute(x, x.size());
    for (std::size_t j = 0; j < x.size(); ++j) x[j] = x[j] * inverse_pivots_[j];
    for (std::size_t j = x.size(); j-- > 0;) {
      for (std::size_t i = 0; i < j; ++i) x[i] -= u_[j][i] * x[j];
    }
    return x;
  }

 private:
  void substitute(Column& x, std::size_t count) const {
    for (std::size_t j = 0; j < count; ++j) {
      for (std::size_t i = 0; i < j; ++i) x[j] -= u_[j][i] * x[i];
    }
  }

  std::vector<Column> u_;
  Column inverse_pivots_;
};

// A Fit and its kernel in one type of Wide. Results are in the units of the Fit.
template <class Real>
struct WideFit {
  using Column = std::vector<Real>;

  static Real sum(const Column& x) { return std::accumulate(x.begin(), x.end(), Real()); }

  // Starting the threads would cost a tiny problem more than its work.
  template <class Body>
  void for_each(Offset count, const Body& body) const {
    runtime.for_ranges(count, component.n < 32 ? count : 1, [&](Offset begin, Offset end, int) {
      for (Offset i = begin; i < end; ++i) body(Index(i));
    });
  }

  // Column c of the Fit's targets, without their rounding.
  Column targets(int c) const {
    Column sums(component.n), result(fit.k());
    if (centring.spread(c) == 0) return result;
    const Real first = component.labels[0].values[c], per_unit = Real(1) / centring.spread(c);
    for (const auto& [row, values] : component.labels) sums[row] += values[c] - first;
    const Real mean = sum(sums) / double(component.labels.size());
    for (Index j = 0; j < fit.k(); ++j) {
      result[j] = (sums[fit.rows[j]] / fit.counts[j] - mean) * per_unit;
    }
    return result;
  }

  // To currents into the labelled rows.
  Column response(const Column& currents) const {
    Column x(component.n);
    for (Index j = 0; j < fit.k(); ++j) x[fit.rows[j]] = currents[j];
    return kernel.apply(std::move(x), fit.mean_zero, runtime);
  }

  // The response to the labels themselves as currents.
  Dense spread_targets() const {
    Dense result(component.n, component.columns);
    for_each(component.columns, [&](Index c) {
      Column currents = targets(c);
      for (Index j = 0; j < fit.k(); ++j) currents[j] = fit.counts[j] * currents[j];
      const Column v = response(currents);
      for (Index i = 0; i < component.n; ++i) result(i, c) = double(v[i]);
    });
    return result;
  }

  const LabelledComponent& component;
  const Fit& fit;
  const WideKernel<Real>& kernel;
  Runtime& runtime;
  const Centring centring{component};
};

// The kernel among the labels, factored. It acts on v = M^-1/2 f, and IterLap's answer is v itself.
template <class Real>
class WideSystem {
 public:
  WideSystem(const WideFit<Real>& wide, const WideGraph<Real>& graph, const Smoothness& smoothness)
      : wide_(wide),
        fit_(wide.fit),
        factor_(among_labels(graph.masses), wide.runtime),
        roots_(graph.rows.n, 1) {
    if (smoothness.normalized && !fit_.is_iterated()) {
      for (Index i = 0; i < graph.rows.n; ++i) roots_[i] = sqrt(graph.masses[i]);
    }
    for (const Index row : fit_.rows) per_root_.push_back(1 / roots_[row]);
    if (!fit_.mean_zero && smoothness.power > 0) of_constant_ = factor_.solve(Column(fit_.k(), 1));
  }

  Dense values() const {
    Dense result(wide_.component.n, wide_.component.columns);
    wide_.for_each(result.cols(), [&](Index c) {
      const auto [currents, constant] = solve(wide_.targets(c));
      const Column v = wide_.response(currents);
      for (Index i = 0; i < result.rows(); ++i)
        result(i, c) = double((v[i] + constant) * roots_[i]);
    });
    if (fit_.is_iterated()) result.array().colwise() /= fit_.output_scales.array();
    return result;
  }

  // The formula is KernelSystem's.
  Dense leave_one_out() const {
    const Index k = fit_.k();
    const Column of_ones = solve(Column(k, 1)).currents;
    Column diagonal(k);
    wide_.for_each(k, [&](Index j) { diagonal[j] = solve(unit(j)).currents[j]; });
    Dense result(k, wide_.component.columns);
    wide_.for_each(result.cols(), [&](Index c) {
      const Column y = wide_.targets(c), currents = solve(y).currents;
      for (Index j = 0; j < k; ++j) {
        result(j, c) = double((currents[j] + of_ones[j] * y[j] / (k - 1)) / diagonal[j]);
      }
    });
    return result;
  }

 private:
  using Column = std::vector<Real>;

  struct Solution {
    Column currents;  // into the labelled rows
    Real constant;
  };

  Column unit(Index j) const {
    Column result(fit_.k());
    result[j] = 1;
    return result;
  }

  std::vector<Column> among_labels(const Column& masses) const {
    const Real noise =
        fit_.log_noise == -INFINITY ? 0 : Real::exp2(fit_.log_noise * std::numbers::log2e);
    std::vector<Column> columns(fit_.k());
    wide_.for_each(fit_.k(), [&](Index j) {
      wide_.runtime.report("kernel", double(j) / fit_.k());
      const Column v = wide_.response(unit(j));
      for (Index i = 0; i <= j; ++i) columns[j].push_back(v[fit_.rows[i]]);
      columns[j][j] += noise / (fit_.counts[j] * masses[fit_.rows[j]]);
    });
    return columns;
  }

  Solution solve(Column y) const {
    for (Index j = 0; j < fit_.k(); ++j) y[j] = y[j] * per_root_[j];
    Column currents = factor_.solve(std::move(y));
    if (of_constant_.empty()) return {std::move(currents), 0};
    // A free constant is the one at which the currents sum to zero.
    const Real constant = wide_.sum(currents) / wide_.sum(of_constant_);
    for (Index j = 0; j < fit_.k(); ++j) currents[j] -= constant * of_constant_[j];
    return {std::move(currents), constant};
  }

  const WideFit<Real>& wide_;
  const Fit& fit_;
  const DenseFactor<Real> factor_;
  Column roots_, per_root_, of_constant_;
};

}  // namespace graphreg
