#include "pnorm/linearization.hpp"

#include <cfloat>
#include <cmath>

#include "pnorm/relaxation.hpp"
#include "pnorm/spanning_tree.hpp"

namespace graphreg::pnorm {
namespace {

// How many binary digits the steepest edge may lie from the unit.
constexpr double kUnitSlack = 6;
// If the unit moves further than this, the forecast is rounding error.
constexpr double kForecastReach = 20;
// Rows with fainter edges than this are left to a lower band.
constexpr double kNearFloor = 0x1p-70;

}  // namespace

Linearization::Linearization(const Network& network, Runtime& runtime)
    : inflow(network.n, 1, runtime),
      diagonal(network.n),
      rounding(network.n),
      network_(network),
      slopes_(network.entries()),
      intercepts_(network.entries()),
      forecast_currents_(network.entries()),
      depths_(network.entries()) {}

void Linearization::update(const Law& law, const Voltages& x, Runtime& runtime) {
  if (law != law_) {
    log_unit_ *= law.m / law_.m;
    law_ = law;
    forecast_.currents = nullptr;
  }
  for (double off; std::abs(off = draw_lines(x, runtime)) > kUnitSlack;) {
    log_unit_ += off;
    if (std::abs(log_unit_ - forecast_.log_unit) > kForecastReach) forecast_.currents = nullptr;
  }
  forecast_.currents = nullptr;
}

// Returns the logarithm of the steepest slope.
double Linearization::draw_lines(const Voltages& x, Runtime& runtime) {
  const auto draw = [&](const Piece& piece) {
    const Offset first = piece.first;
    const Forecast forecast{forecast_.currents ? forecast_.currents + first : nullptr,
                            forecast_.log_unit};
    const LineSummary summary =
        kernels().linearize(law_, log_unit_, piece.run, forecast, piece.scratch,
                            {&slopes_[first], &intercepts_[first], &depths_[first]});
    for (Index i = piece.rows.begin; i < piece.rows.end; ++i) {
      double net = 0, total = 0, slope = 0;
      for (Offset e = network_.offsets[i]; e < network_.offsets[i + 1]; ++e) {
        net -= piece.scratch[e - first];
        total += std::abs(piece.scratch[e - first]);
        slope += slopes_[e];
      }
      inflow[i][0] = net;
      diagonal[i] = float(slope);
      rounding[i] = float(2 * DBL_EPSILON * slope + 1e-13 * (law_.m + 1) * total);
    }
    return summary;
  };
  double steepest = kNoEdge;
  hidden_drop_ = 0;
  for (const LineSummary& piece : network_.map_pieces(x, Network::Edges::kMovable, runtime, draw)) {
    steepest = std::max(steepest, piece.log_steepest);
    hidden_drop_ = std::max(hidden_drop_, piece.hidden_drop);
  }
  return steepest;
}

Linearization::Derivative Linearization::probe(const Voltages& x, const Block& step,
                                               bool whole_step, double negligible,
                                               Buffer<bool>& lopsided, Runtime& runtime) {
  const auto derivative = [&](const Piece& piece) {
    const Offset first = piece.first;
    if (whole_step) {
      kernels().forecast(piece.run, {&slopes_[first], &intercepts_[first], nullptr},
                         &forecast_currents_[first]);
    }
    kernels().currents(law_, log_unit_, piece.run, piece.scratch);
    Derivative sum;
    for (Index i = piece.rows.begin; i < piece.rows.end; ++i) {
      double net = 0, total = 0, power = 0;
      for (Offset k = network_.offsets[i] - first; k < network_.offsets[i + 1] - first; ++k) {
        net += piece.scratch[k];
        total += std::abs(piece.scratch[k]);
        power += piece.scratch[k] * piece.run.drops[k];
      }
      const double move = std::abs(step[i][0]);
      sum.value += net * step[i][0];
      sum.noise += DBL_EPSILON * total * move + rounding[i] * std::min(move, DBL_EPSILON);
      lopsided[i] = !network_.held[i] && is_lopsided(net, total) && power > negligible * total &&
                    total > kNearFloor * (power / total);
    }
    return sum;
  };
  const auto sums = network_.map_pieces(x, Network::Edges::kMovable, runtime, derivative);
  if (whole_step) forecast_ = {forecast_currents_.data(), log_unit_};
  Derivative all;
  for (const Derivative& sum : sums) all.value += sum.value, all.noise += sum.noise;
  return all;
}

double Linearization::residual(const SpanningTree* tree) const {
  std::vector<bool> pinned(network_.n);
  if (tree) {
    for (const Index row : tree->pinned) pinned[row] = true;
  }
  double free = 0, held = kFaint * kFaint;
  for (Index i = 0; i < network_.n; ++i) {
    if (network_.held[i]) {
      held += inflow[i][0] * inflow[i][0];
    } else if (!pinned[i] && !is_faint(i)) {
      const double excess = std::max(std::abs(inflow[i][0]) - rounding[i], 0.0);
      free += excess * excess;
    }
  }
  return std::sqrt(free / std::max(held, free));
}

}  // namespace graphreg::pnorm
