#include "pnorm/relaxation.hpp"

#include <cmath>

namespace graphreg::pnorm {
namespace {

constexpr int kMaxRounds = 12, kSweeps = 3;

// The shift of a row that balances its currents. Newton's method is applied to the m-th roots of
// the currents in and out, which are nearly linear in the shift.
double balancing_shift(const Law& law, const Piece& row) {
  double shift = 0, low = 0, high = 0;
  for (int round = 0; round < kMaxRounds; ++round) {
    const Balance flow = kernels().balance(law, row.run, shift, row.scratch);
    if (!is_lopsided(2 * (flow.in - flow.out), flow.in + flow.out)) return shift;
    if (round == 0) {
      const auto [least, most] = std::minmax_element(row.run.drops, row.run.drops + row.run.count);
      low = -*most, high = -*least;
    }
    (flow.in > flow.out ? low : high) = shift;
    if (flow.in < 1e-200) {
      shift -= flow.out / flow.conductance_out;
    } else if (flow.out < 1e-200) {
      shift += flow.in / flow.conductance_in;
    } else {
      const double ratio = std::pow(flow.in / flow.out, 1 / law.m);
      shift +=
          (ratio - 1) / (flow.conductance_out / flow.out + ratio * flow.conductance_in / flow.in);
    }
    if (!(shift >= low && shift <= high)) shift = (low + high) / 2;
    if (high - low < law.linear_drop) break;
  }
  // Stopping short of the balance always lowers the energy; going past it may not.
  return low > 0 ? low : high < 0 ? high : 0;
}

}  // namespace

bool is_lopsided(double net, double total) { return std::abs(net) > 0.5 * total; }

std::vector<Move> relax(const Network& network, const Law& law, double negligible,
                        Buffer<bool>& marked, const Voltages& x, Runtime& runtime) {
  // Each part works on a copy, in which the other parts' rows stay where they were.
  const Offset parts = std::min<Offset>(runtime.threads(), 1 + network.entries() / 50'000);
  const Offset grain = (network.n + parts - 1) / parts;
  std::vector<std::vector<Move>> moved(parts);
  runtime.for_ranges(network.n, grain, [&](Offset begin, Offset end, int thread) {
    if (std::count(&marked[begin], &marked[end], true) == 0) return;
    Voltages own(network.n);
    std::copy(x.begin(), x.end(), own.begin());
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (Index i = Index(begin); i < end; ++i) {
        if (!std::exchange(marked[i], false)) continue;
        const double shift =
            balancing_shift(law, network.gather(own, {i, i + 1}, Network::Edges::kAll, thread));
        if (shift == 0) continue;
        moved[begin / grain].push_back({i, own[i] += shift});
        if (moved[begin / grain].size() % 256 == 0) runtime.poll();
        if (std::abs(shift) <= negligible) continue;
        for (Offset e = network.offsets[i]; e < network.offsets[i + 1]; ++e) {
          const Index j = network.columns[e];
          if (j >= begin && j < end && !network.held[j]) marked[j] = true;
        }
      }
    }
  });
  std::vector<Move> moves;
  for (const auto& part : moved) moves.insert(moves.end(), part.begin(), part.end());
  return moves;
}

}  // namespace graphreg::pnorm
