#pragma once

#include "spectral/elimination.hpp"
#include "spectral/penalty.hpp"
#include "spectral/wide.hpp"

namespace graphreg {

// A graph's weights and the masses M of its rows, which are 1 or the degrees.
template <class Real>
struct WideGraph {
  // `without_density` makes it the graph D^-1 W D^-1.
  WideGraph(const CsrView& graph, bool normalized, bool without_density) : rows(graph) {
    sum_degrees();
    if (without_density) {
      for (const Real& degree : degrees) scales.push_back(1 / degree);
      sum_degrees();
    }
    masses = normalized ? degrees : std::vector<Real>(rows.n, 1);
    for (const Real& mass : masses) total_mass += mass;
  }

  Real weight(Index row, Offset e) const {
    return scales.empty() ? rows.weights[e]
                          : rows.weights[e] * scales[row] * scales[rows.columns[e]];
  }

  CsrView rows;
  std::vector<Real> scales, degrees, masses;
  Real total_mass;

 private:
  void sum_degrees() {
    degrees.assign(rows.n, 0);
    for (Index i = 0; i < rows.n; ++i) {
      for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) degrees[i] += weight(i, e);
    }
  }
};

// The inverse of the penalty M S(M^-1 L), applied by sums of positive multiples alone. Only the
// removal of a mean subtracts.
template <class Real>
class WideKernel {
 public:
  using Column = std::vector<Real>;

  // A power needs a plan that keeps one row. The heat kernel's series stops at 2^-bits.
  WideKernel(const WideGraph<Real>& graph, const Smoothness& smoothness,
             const std::optional<EliminationPlan>& plan, double bits, Runtime& runtime)
      : graph_(graph), power_(smoothness.power), per_mass_(1 / graph.total_mass) {
    if (power_ > 0) {
      ground_ = plan->rows.back();
      const auto weight = [&](Index row, Offset e) { return graph.weight(row, e); };
      elimination_.emplace(graph.rows, *plan, weight, runtime);
    } else {
      prepare_walk(smoothness, bits);
    }
  }

  // The response to the currents x. For a power, or if asked, it has a mean of zero by mass.
  Column apply(Column x, bool mean_zero, Runtime& runtime) const {
    if (power_ == 0) {
      x = diffused(std::move(x), runtime);
      if (mean_zero) remove_mean(x);
      return x;
    }
    Real total;
    for (const Real& current : x) total += current;
    const Real drain = total * per_mass_;
    for (Index i = 0; i < n(); ++i) x[i] -= graph_.masses[i] * drain;
    for (int step = 1;; ++step) {
      solve(x, runtime);
      remove_mean(x);
      if (step == power_) return x;
      for (Index i = 0; i < n(); ++i) x[i] = graph_.masses[i] * x[i];
    }
  }

  // For a power: turns currents into voltages, with the kept row as the ground.
  void solve(Column& x, Runtime& runtime) const {
    elimination_->forward(x.data(), runtime);
    x[ground_] = 0;
    elimination_->backward(x.data(), runtime);
  }

 private:
  Index n() const { return graph_.rows.n; }

  void remove_mean(Column& x) const {
    Real sum;
    for (Index i = 0; i < n(); ++i) sum += graph_.masses[i] * x[i];
    const Real mean = sum * per_mass_;
    for (Real& value : x) value -= mean;
  }

  // Heat spreads as a lazy random walk whose number of steps has a Poisson distribution.
  void prepare_walk(const Smoothness& smoothness, double bits) {
    Real rate = 1;
    if (!smoothness.normalized) {
      rate = Real::exp2(std::ranges::max(graph_.degrees, {}, &Real::log2).log2() + 1e-9);
    }
    for (Index i = 0; i < n(); ++i) {
      inverse_masses_.push_back(1 / graph_.masses[i]);
      stays_.push_back(rate * graph_.masses[i] - graph_.degrees[i]);
    }
    per_rate_ = 1 / rate;
    const Real steps = rate * smoothness.time;
    Real total = 1;
    for (chances_ = {1}; chances_.back().log2() > total.log2() - bits; total += chances_.back()) {
      chances_.push_back(chances_.back() * steps / double(chances_.size()));
    }
    const Real per_total = 1 / total;
    for (Real& chance : chances_) chance = chance * per_total;
  }

  Column diffused(Column x, Runtime& runtime) const {
    const CsrView& rows = graph_.rows;
    Column sum(n()), next(n());
    for (Index i = 0; i < n(); ++i) x[i] = inverse_masses_[i] * x[i];
    for (const Real& chance : chances_) {
      for (Index i = 0; i < n(); ++i) {
        sum[i] += chance * x[i];
        Real flow = stays_[i] * x[i];
        for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
          flow += graph_.weight(i, e) * x[rows.columns[e]];
        }
        next[i] = inverse_masses_[i] * per_rate_ * flow;
      }
      std::swap(x, next);
      runtime.poll();
    }
    return sum;
  }

  const WideGraph<Real>& graph_;
  int power_;
  Real per_mass_;
  Index ground_ = 0;
  std::optional<Elimination<Real>> elimination_;
  Column inverse_masses_, stays_, chances_;
  Real per_rate_;
};

}  // namespace graphreg
