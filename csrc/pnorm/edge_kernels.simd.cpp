#include "pnorm/edge_kernels.hpp"

#include "base/vector_math.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

using namespace pnorm;

constexpr Precision kSingle = Precision::kSingle;

// The logarithm of current / drop.
template <Precision precision = Precision::kDouble>
Doubles log_conductance(Law law, Doubles log_weight, Doubles drop) {
  return law.m * log_weight +
         (law.m - 1) * log2<precision>(higher(abs(drop), all(law.linear_drop)));
}

// The size of the drop that drives a current.
template <Precision precision>
Doubles drop_for(double m, double log_unit, Doubles log_weight, Doubles current) {
  const Doubles log_current = log2<precision>(abs(current)) + log_unit;
  return current == 0 ? all(0) : exp2<precision>(log_current * (1 / m) - log_weight);
}

void logarithms(Offset count, const double* values, double log_scale, double power, double* logs) {
  for_stretches(count, [=](Stretch at) {
    const Doubles value = at.load(values, 1);
    const auto tiny = value < 0x1p-900;
    const Doubles log = log2(tiny ? value * 0x1p100 : value) - (tiny ? all(100) : all(0));
    at.store(logs, (log + log_scale) * power);
  });
}

double log_largest(const Law& law, const EdgeRun& run) {
  Doubles top = all(kNoEdge);
  for_stretches(run.count, [&](Stretch at) {
    const Doubles drop = abs(at.load(run.drops));
    const Doubles log = log_conductance<kSingle>(law, at.load(run.log_weights, kNoEdge), drop) +
                        log2<kSingle>(drop);
    top = drop > 0 ? higher(top, log) : top;
  });
  return max_of(top);
}

void currents(const Law& law, double log_unit, const EdgeRun& run, double* out) {
  const FlushSubnormals flush;
  for_stretches(run.count, [=](Stretch at) {
    const Doubles drop = at.load(run.drops);
    const Doubles log = log_conductance(law, at.load(run.log_weights), drop) - log_unit;
    at.store(out, log > -900 ? drop * exp2(log) : all(0));
  });
}

// Each loop is short enough for the processor to overlap many of its rounds.
LineSummary linearize(const Law& given_law, double log_unit, const EdgeRun& given_run,
                      const Forecast& forecast, double* out, const Lines& given_lines) {
  const FlushSubnormals flush;
  const Law law = given_law;
  const EdgeRun run = given_run;
  const Lines lines = given_lines;
  const double m = law.m, floor = __builtin_ldexp(1, -kFloorDepth);
  const double squeeze = m > 1 ? 1 / m : 1, close = 0.01 * squeeze;

  Doubles steepest = all(kNoEdge), hidden = all(0);
  for_stretches(run.count, [&](Stretch at) {
    const Doubles log =
        log_conductance(law, at.load(run.log_weights, kNoEdge), at.load(run.drops)) - log_unit;
    at.store(out, log);
    steepest = higher(steepest, log);
  });
  const float* const wanted = forecast.currents;
  if (wanted) {
    for_stretches(run.count, [&](Stretch at) {
      const Doubles current = at.load(wanted);
      const Doubles size =
          drop_for<kSingle>(m, forecast.log_unit, at.load(run.log_weights), current);
      at.store(lines.slopes, with_sign_of(current, lower(size, all(2))));
    });
  }
  const double rescale = exp2(all(forecast.log_unit - log_unit))[0];
  for_stretches(run.count, [&](Stretch at) {
    const Doubles drop = at.load(run.drops), log = at.load(out, kNoEdge);
    const Doubles conductance = exp2(log), current = conductance * drop;
    Doubles slope = abs(drop) > law.linear_drop ? m * conductance : conductance;
    if (wanted) {
      const Doubles other_drop = at.load(lines.slopes), apart = drop - other_drop;
      const Doubles secant = (current - at.load(wanted) * rescale) / apart;
      const auto usable = (abs(apart) > close * abs(drop) + 2 * law.linear_drop) & (secant > 0) &
                          (secant < 0x1p12) & (log > 0.001 * kNoEdge);
      const auto misleads = m > 1 ? secant > 2 * slope : abs(other_drop) > 2 * abs(drop);
      hidden =
          (usable & misleads & (secant > 0x1p30 * floor)) ? higher(hidden, abs(apart)) : hidden;
      slope = usable ? secant : slope;
    }
    const Doubles exponent = Doubles(Words(slope) >> 52 | Words(all(0x1p52))) - (0x1p52 + 1023);
    const Doubles beyond = higher(-log - kFloorDepth, all(0)) * squeeze + kFloorDepth;
    const Doubles depth = slope > floor ? higher(-exponent, all(0)) : lower(beyond, all(kMaxDepth));
    slope = higher(slope, all(floor));
    at.store(out, current);
    at.store(lines.slopes, slope);
    at.store(lines.intercepts, current - slope * drop);
    at.store(lines.depths, depth);
  });
  return {max_of(steepest), max_of(hidden)};
}

void forecast(const EdgeRun& run, const Lines& lines, float* out) {
  const FlushSubnormals flush;
  for_stretches(run.count, [=](Stretch at) {
    at.store(out, at.load(lines.intercepts) + at.load(lines.slopes) * at.load(run.drops));
  });
}

Balance balance(const Law& law, const EdgeRun& run, double shift, double* logs) {
  Doubles top = all(kNoEdge), in{}, out{}, conductance_in{}, conductance_out{};
  for_stretches(run.count, [&](Stretch at) {
    const Doubles log = log_conductance<kSingle>(law, at.load(run.log_weights, kNoEdge),
                                                 at.load(run.drops) + shift);
    Stretch{at.start, kDoubleLanes}.store(logs, log);
    top = higher(top, log);
  });
  const double log_unit = max_of(top);
  for_stretches(run.count, [&](Stretch at) {
    const Doubles drop = at.load(run.drops) + shift;
    const Doubles conductance =
        exp2<kSingle>(Stretch{at.start, kDoubleLanes}.load(logs) - log_unit);
    const Doubles outward = drop > 0 ? conductance : all(0), inward = conductance - outward;
    conductance_in += inward, conductance_out += outward;
    in -= inward * drop, out += outward * drop;
  });
  return {sum_of_lanes(in), sum_of_lanes(out), sum_of_lanes(conductance_in),
          sum_of_lanes(conductance_out)};
}

double dissipation(double m, double log_unit, Offset count, const double* log_weights,
                   const double* flow) {
  const FlushSubnormals flush;
  Doubles sum{};
  for_stretches(count, [&](Stretch at) {
    const Doubles current = at.load(flow);
    sum += abs(current) * drop_for<Precision::kDouble>(m, log_unit, at.load(log_weights), current);
  });
  return sum_of_lanes(sum);
}

constexpr EdgeKernels kTable = {logarithms, log_largest, currents,   linearize,
                                forecast,   balance,     dissipation};

}  // namespace

const pnorm::EdgeKernels& edge_kernels() { return kTable; }

}  // namespace graphreg::GRAPHREG_ISA
