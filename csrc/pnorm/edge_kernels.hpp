#pragma once

#include "base/dispatch.hpp"
#include "base/types.hpp"

// The law of an edge, applied to runs of edges. An edge of weight a, across which the voltage drops
// by d, carries the current sign(d) (a |d|)^m, where m = q - 1. Currents span thousands of decades,
// so weights are kept as logarithms and results are given in a unit. All logarithms are to base 2.
namespace graphreg::pnorm {

// In units of the labels' range. No value moves by more than this for each edge that it affects.
constexpr double kLinearDrop = 0x1p-40;

// The logarithm of the weight of an edge that is to be ignored.
constexpr double kNoEdge = -1e30;

// An edge's depth is the number of binary digits by which its slope lies below the unit. Slopes
// are raised to the floor, which single precision can hold. Depths beyond it only keep their order.
using Depth = std::int16_t;
constexpr int kFloorDepth = 84, kMaxDepth = 2559;

struct Law {
  double m;
  // Below this drop the law is a straight line, so that its slope is neither zero nor infinite.
  double linear_drop = kLinearDrop;

  bool operator==(const Law&) const = default;
};

struct EdgeRun {
  Offset count;
  const double* log_weights;
  const double* drops;
};

// The straight lines, current = intercept + slope * drop, that stand in for the law in one step.
struct Lines {
  double* slopes;
  float* intercepts;
  Depth* depths;
};

// The currents that the previous step's lines gave.
struct Forecast {
  const float* currents;  // null if there are none
  double log_unit;
};

struct LineSummary {
  double log_steepest;  // in the unit, and right even where slopes overflow
  double hidden_drop;   // the largest error that a secant much steeper than the law may hide
};

// The currents at a vertex, and the sums of current / drop, in a unit of their own.
struct Balance {
  double in, out, conductance_in, conductance_out;
};

struct EdgeKernels {
  // logs = power * log(values * scale), for positive values and a scale given by its logarithm.
  void (*logarithms)(Offset count, const double* values, double log_scale, double power,
                     double* logs);
  // The logarithm of the largest current.
  double (*log_largest)(const Law&, const EdgeRun&);
  void (*currents)(const Law&, double log_unit, const EdgeRun&, double* currents);
  // Each line passes through the edge's present state and through the state in which it carries
  // the forecast current. Without a forecast, or where the two are close, it is the tangent.
  LineSummary (*linearize)(const Law&, double log_unit, const EdgeRun&, const Forecast&,
                           double* currents, const Lines&);
  void (*forecast)(const EdgeRun&, const Lines&, float* currents);
  // With `shift` added to every drop.
  Balance (*balance)(const Law&, const EdgeRun&, double shift, double* scratch);
  // The sum of |current| times the drop that the exact law needs for that current.
  double (*dissipation)(double m, double log_unit, Offset count, const double* log_weights,
                        const double* currents);
};

}  // namespace graphreg::pnorm

namespace graphreg {

GRAPHREG_DECLARE_PER_ISA(const pnorm::EdgeKernels& edge_kernels())

}  // namespace graphreg
