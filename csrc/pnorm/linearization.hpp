#pragma once

#include "linalg/block.hpp"
#include "pnorm/spanning_tree.hpp"

namespace graphreg::pnorm {

// The linear network that stands in for the real one during a Newton step.
//
// A tangent is a poor guide to a power law: it takes m steps to shrink a current by a factor of e
// if m is large, and overshoots zero if m is below 1/2. So each line is a secant instead, from the
// edge's present state towards the current that the previous step forecast for it. Those currents
// obey Kirchhoff's law, and so are exact on leaves and bridges. The lines pass through the present
// state, so the step always lowers the energy, and they become tangents as the steps converge.
class Linearization {
 public:
  struct Derivative {
    double value = 0, noise = 0;
  };

  Linearization(const Network& network, Runtime& runtime);

  // Draws the lines at x, with a unit in which the steepest is near 1.
  void update(const Law& law, const Voltages& x, Runtime& runtime);

  // The energy's derivative along `step` at x, in the present unit. If x is the end of the whole
  // step, the lines' currents there become the forecast. Marks the rows that need relaxing.
  Derivative probe(const Voltages& x, const Block& step, bool whole_step, double negligible,
                   Buffer<bool>& lopsided, Runtime& runtime);

  const Law& law() const { return law_; }
  const double* slopes() const { return slopes_.data(); }
  const Depth* depths() const { return depths_.data(); }
  bool is_faint(Index row) const { return diagonal[row] < kFaint; }
  double hidden_drop() const { return hidden_drop_; }
  // The norm of the free rows' net currents, beyond rounding, relative to that of the held rows'.
  double residual(const SpanningTree* tree) const;

  Block inflow;
  Buffer<float> diagonal;
  Buffer<float> rounding;  // what rounding alone can leave of each row's inflow

 private:
  static constexpr double kFaint = 0.5 / double(Offset(1) << SpanningTree::kTrustedDepth);

  double draw_lines(const Voltages& x, Runtime& runtime);

  const Network& network_;
  Law law_{1};
  double log_unit_ = 0;
  Forecast forecast_{nullptr, 0};
  Buffer<double> slopes_;
  Buffer<float> intercepts_, forecast_currents_;
  Buffer<Depth> depths_;
  double hidden_drop_ = 0;
};

}  // namespace graphreg::pnorm
