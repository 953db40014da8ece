#include "pnorm/certificate.hpp"

#include <cmath>

namespace graphreg::pnorm {
namespace {

constexpr auto kAll = Network::Edges::kAll;

// Across a heavy edge, a drop that is only rounding error could outweigh all real currents. For
// m < 1 the cut is tighter, since tiny drops then carry a real share of them.
EdgeRun without_rounding(double m, const Piece& piece) {
  const double rounding = m < 1 ? 2e-15 : 1e-13;
  for (Offset k = 0; k < piece.run.count; ++k) {
    piece.scratch[k] = std::abs(piece.run.drops[k]) > rounding ? piece.run.drops[k] : 0;
  }
  return {piece.run.count, piece.run.log_weights, piece.scratch};
}

double half_sum(const std::vector<double>& terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0) / 2;
}

}  // namespace

Certificate::Certificate(const Network& network, double m, const Voltages& x,
                         const SpanningTree* tree, Runtime& runtime)
    : flow(network.entries()) {
  const Law law{m};
  log_unit = std::ranges::max(network.map_pieces(x, kAll, runtime, [&](const Piece& piece) {
    return kernels().log_largest(law, without_rounding(m, piece));
  }));
  Buffer<double> surplus(network.n);
  energy = half_sum(network.map_pieces(x, kAll, runtime, [&](const Piece& piece) {
    const double* const currents = &flow[piece.first];
    kernels().currents(law, log_unit, without_rounding(m, piece), &flow[piece.first]);
    for (Index i = piece.rows.begin; i < piece.rows.end; ++i) {
      surplus[i] = -std::accumulate(&flow[network.offsets[i]], &flow[network.offsets[i + 1]], 0.0);
    }
    return std::inner_product(currents, currents + piece.run.count, piece.run.drops, 0.0);
  }));

  if (tree) {
    Buffer<Index> parents(network.n, -1);
    for (auto branch = tree->branches.rbegin(); branch != tree->branches.rend(); ++branch) {
      surplus[branch->parent] += surplus[branch->row];
      parents[branch->row] = branch->parent;
    }
    for_rows(network.with_weights(nullptr), runtime, [&](Index i, int) {
      for (Offset e = network.offsets[i]; e < network.offsets[i + 1]; ++e) {
        const Index j = network.columns[e];
        flow[e] += (parents[i] == j) * surplus[i] - (parents[j] == i) * surplus[j];
      }
    });
  }

  double power = 0, dissipation = 0;
  const auto sums = [&](const Piece& piece) {
    const double* const currents = &flow[piece.first];
    return std::pair(
        std::inner_product(currents, currents + piece.run.count, piece.run.drops, 0.0),
        kernels().dissipation(m, log_unit, piece.run.count, piece.run.log_weights, currents));
  };
  for (const auto& piece : network.map_pieces(x, kAll, runtime, sums)) {
    power += piece.first / 2, dissipation += piece.second / 2;
  }
  const double log_share = std::log(power / energy) + m * std::log(power / dissipation);
  gap = power > 0 ? std::max(-std::expm1(log_share), 0.0) : 1;
}

}  // namespace graphreg::pnorm
