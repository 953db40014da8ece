#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "graph/csr.hpp"

// Gaussian elimination on a connected graph, without a subtraction. A row that goes hands its
// current to its neighbours in shares, and ties them to one another. So every number keeps its
// relative precision, whatever the weights.
namespace graphreg {

// Which rows go, in what order, and at what cost.
struct EliminationPlan {
  std::vector<Index> rows;   // those that go, in order, and then the kept ones
  std::vector<Index> steps;  // the inverse of `rows`
  Index count = 0;           // of the rows that go
  double shares = 0, operations = 0;
  double new_ties = 0;  // among the kept rows, at most
};

// Makes the plans for one pattern of edges. Most of the work is the order, so it keeps those.
class EliminationPlanner {
 public:
  explicit EliminationPlanner(const CsrView& graph) : graph_(graph) {}

  // Nothing if that takes more than `most_operations`. At least one row must be kept.
  std::optional<EliminationPlan> plan(const std::vector<bool>& is_kept, double most_operations,
                                      Runtime& runtime);

 private:
  std::vector<Index> order(const std::vector<bool>& is_kept, Runtime& runtime);

  CsrView graph_;
  std::map<std::vector<bool>, std::vector<Index>> orders_;
};

template <class Real>
class Elimination {
 public:
  // An edge between kept rows, which are numbered by their steps less plan.count.
  struct Ties {
    std::vector<Index> sources, targets;
    std::vector<Real> weights;
  };

  // weight(row, e) is that of the graph's entry e. The plan must outlive this.
  template <class Weight>
  Elimination(const CsrView& graph, const EliminationPlan& plan, const Weight& weight,
              Runtime& runtime)
      : plan_(plan) {
    shares_.reserve(Offset(plan.shares));
    takers_.reserve(Offset(plan.shares));
    // The row in hand has these weights to its later neighbours.
    std::vector<Real> weights(graph.n);
    std::vector<Index> neighbors, met_at(graph.n, -1);
    // Each row that has gone waits in a list at the next row that has a share of it.
    std::vector<Index> first_waiting(graph.n, -1), next_waiting(plan.count);
    std::vector<Offset> cursors(plan.count);
    const auto wait = [&](Index gone, Offset cursor) {
      if ((cursors[gone] = cursor) == starts_[gone + 1]) return;
      next_waiting[gone] = std::exchange(first_waiting[takers_[cursor]], gone);
    };
    for (Index step = 0; step < graph.n; ++step) {
      const Index row = plan.rows[step];
      const auto meet = [&](Index other) {
        if (std::exchange(met_at[other], step) != step) neighbors.push_back(other);
      };
      for (Offset e = graph.offsets[row]; e < graph.offsets[row + 1]; ++e) {
        if (plan.steps[graph.columns[e]] < step) continue;
        meet(graph.columns[e]);
        weights[graph.columns[e]] = weight(row, e);
      }
      while (first_waiting[row] >= 0) {
        const Index gone = std::exchange(first_waiting[row], next_waiting[first_waiting[row]]);
        const Offset own = cursors[gone], end = starts_[gone + 1];
        const Real tie = degrees_[gone] * shares_[own];
        for (Offset s = own + 1; s < end; ++s) weights[takers_[s]] += tie * shares_[s];
        // Otherwise an earlier taker has brought the same neighbours.
        if (own == starts_[gone] || step >= plan.count) {
          for (Offset s = own + 1; s < end; ++s) meet(takers_[s]);
        }
        wait(gone, own + 1);
      }
      if (step < plan.count) {
        share_out(neighbors, weights);
        wait(step, starts_[step]);
      } else {
        keep(step, neighbors, weights);
      }
      for (const Index other : neighbors) weights[other] = 0;
      neighbors.clear();
      poll(step, runtime);
    }
  }

  // The graph that is left among the kept rows.
  Ties take_ties() { return std::move(ties_); }

  // A solve has three parts. This passes the currents x on to the kept rows, and leaves in each
  // other row its rise: its voltage less the mean of its takers'.
  void forward(Real* x, Runtime& runtime) const {
    for (Index step = 0; step < plan_.count; ++step) {
      const Real current = x[plan_.rows[step]];
      x[plan_.rows[step]] = current * resistances_[step];
      for (Offset s = starts_[step]; s < starts_[step + 1]; ++s) {
        x[takers_[s]] += current * shares_[s];
      }
      poll(step, runtime);
    }
  }

  // Once the caller has replaced the kept rows' currents by their voltages, this does the others'.
  void backward(Real* x, Runtime& runtime) const {
    for (Index step = plan_.count - 1; step >= 0; --step) {
      Real voltage = x[plan_.rows[step]];
      for (Offset s = starts_[step]; s < starts_[step + 1]; ++s) {
        voltage += x[takers_[s]] * shares_[s];
      }
      x[plan_.rows[step]] = voltage;
      poll(step, runtime);
    }
  }

 private:
  static void poll(Index step, Runtime& runtime) {
    if (step % 32 == 31) runtime.poll();
  }

  void share_out(std::vector<Index>& neighbors, const std::vector<Real>& weights) {
    std::ranges::sort(neighbors, {}, [&](Index row) { return plan_.steps[row]; });
    Real degree = 0;
    for (const Index other : neighbors) degree += weights[other];
    degrees_.push_back(degree);
    resistances_.push_back(1 / degree);
    for (const Index other : neighbors) {
      takers_.push_back(other);
      shares_.push_back(weights[other] * resistances_.back());
    }
    starts_.push_back(Offset(takers_.size()));
  }

  void keep(Index step, const std::vector<Index>& neighbors, const std::vector<Real>& weights) {
    for (const Index other : neighbors) {
      ties_.sources.push_back(step - plan_.count);
      ties_.targets.push_back(plan_.steps[other] - plan_.count);
      ties_.weights.push_back(weights[other]);
    }
  }

  const EliminationPlan& plan_;
  // By step: the row's degree when it went, and its shares in the order of their takers' steps.
  std::vector<Real> degrees_, resistances_, shares_;
  std::vector<Index> takers_;
  std::vector<Offset> starts_{0};
  Ties ties_;
};

}  // namespace graphreg
