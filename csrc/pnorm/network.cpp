#include "pnorm/network.hpp"

#include <cmath>

#include "linalg/setup.hpp"

namespace graphreg::pnorm {
namespace {

constexpr Offset kEntriesPerPiece = 4096;

// An edge between two groups, with from < to.
struct Crossing {
  Index from, to;
  double log_weight, bias;
};

// A common factor on the weights of an independent part does not move its answer. Levelling the
// parts lets one band settle them all, where each scale would otherwise take a band of its own.
//
// A part's answer lies within the range of the values around it. So if its drops add up to less
// than the tolerance, as in a dead end, it is settled already.
void level_parts(std::vector<Crossing>& crossings, const Law& law, double tolerance,
                 Buffer<bool>& held) {
  const Index ground = Index(held.size() - 1);
  std::vector<Index> links(ground);
  std::iota(links.begin(), links.end(), 0);
  const auto part_of = [&](Index k) {
    while (links[k] != k) k = links[k] = links[links[k]];
    return k;
  };
  for (const Crossing& edge : crossings) {
    if (edge.to != ground) links[part_of(edge.to)] = part_of(edge.from);
  }
  std::vector<double> levels(ground, kNoEdge), variations(ground, 0);
  for (const Crossing& edge : crossings) {
    variations[part_of(edge.from)] += std::abs(edge.bias);
    double& level = levels[part_of(edge.from)];
    const double log_drop = std::log2(std::max(std::abs(edge.bias), law.linear_drop));
    level = std::max(level, edge.log_weight + (1 - 1 / law.m) * log_drop);
  }
  for (Index k = 0; k < ground; ++k) held[k] = variations[part_of(k)] <= tolerance;
  std::erase_if(crossings, [&](const Crossing& edge) { return held[edge.from]; });
  for (Crossing& edge : crossings) edge.log_weight -= levels[part_of(edge.from)];
}

}  // namespace

Voltages copy_of(const Voltages& x, Runtime& runtime) {
  Voltages copy(x.size());
  runtime.for_each(x.size(), [&](Offset i) { copy[i] = x[i]; });
  return copy;
}

Network::Network(const CsrView& graph, double weight_power, Buffer<bool> held_rows,
                 Runtime& runtime)
    : n(graph.n),
      held(std::move(held_rows)),
      offsets(Offset(n) + 1),
      columns(graph.columns + graph.offsets[0]),
      log_weights(graph.entries()) {
  runtime.for_each(offsets.size(),
                   [&](Offset i) { offsets[i] = graph.offsets[i] - graph.offsets[0]; });
  const double log_heaviest = std::log2(WeightRange(graph, runtime).heaviest);
  log_weight_unit = weight_power * log_heaviest;
  runtime.for_ranges(entries(), 1 << 16, [&](Offset begin, Offset end, int) {
    kernels().logarithms(end - begin, graph.weights + graph.offsets[0] + begin, -log_heaviest,
                         weight_power, &log_weights[begin]);
  });
  cut_into_pieces(runtime.threads());
}

Network::Network(const Network& fine, const Voltages& x, const Buffer<Index>& group_of,
                 Index groups, const Law& law, double tolerance, Runtime& runtime)
    : n(groups), held(n, false), offsets(Offset(n) + 1, 0) {
  const Index ground = n - 1;
  held[ground] = true;
  // Only free groups are scanned, since they are usually few. The ground's row mirrors theirs.
  std::vector<Crossing> crossings;
  for (Index i = 0; i < fine.n; ++i) {
    const Index from = group_of[i];
    for (Offset e = fine.offsets[i]; from != ground && e < fine.offsets[i + 1]; ++e) {
      const Index to = group_of[fine.columns[e]];
      if (to <= from) continue;
      crossings.push_back({from, to, fine.log_weights[e], fine.drop(x, i, e)});
    }
    if (i % 16384 == 0) runtime.poll();
  }
  level_parts(crossings, law, tolerance, held);
  for (const Crossing& edge : crossings) ++offsets[edge.from + 1], ++offsets[edge.to + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  // Listing the crossings by one end, and then filing them by the other, sorts every row.
  Buffer<Offset> listed(entries());
  std::vector<Offset> next(offsets.begin(), offsets.end());
  for (Offset k = 0; k < Offset(crossings.size()); ++k) {
    listed[next[crossings[k].from]++] = listed[next[crossings[k].to]++] = k;
  }
  own_columns_ = Buffer<Index>(entries());
  log_weights = Buffer<double>(entries());
  biases_ = Buffer<double>(entries());
  next.assign(offsets.begin(), offsets.end());
  for (Index column = 0; column < n; ++column) {
    for (Offset k = offsets[column]; k < offsets[column + 1]; ++k) {
      const Crossing& crossing = crossings[listed[k]];
      const bool forward = crossing.to == column;
      const Offset e = next[forward ? crossing.from : crossing.to]++;
      own_columns_[e] = column;
      log_weights[e] = crossing.log_weight;
      biases_[e] = forward ? crossing.bias : -crossing.bias;
    }
    if (column % 16384 == 0) runtime.poll();
  }
  columns = own_columns_.data();
  cut_into_pieces(runtime.threads());
}

void Network::cut_into_pieces(int threads) {
  Offset longest = 0;
  piece_starts_ = {0};
  for (Index i = 1; i <= n; ++i) {
    const Offset length = offsets[i] - offsets[piece_starts_.back()];
    if (length < kEntriesPerPiece && i < n) continue;
    piece_starts_.push_back(i);
    longest = std::max(longest, length);
  }
  // The extra room lets a kernel write whole registers to the scratch space.
  for (int thread = 0; thread < threads; ++thread) workspaces_.emplace_back(3 * (longest + 8));
}

Piece Network::gather(const Voltages& x, Range rows, Edges edges, int thread) const {
  const Offset first = offsets[rows.begin], count = offsets[rows.end] - first;
  const Offset room = workspaces_[thread].size() / 3;
  double* const drops = workspaces_[thread].data();
  double* const masked = drops + room;
  const double* logs = &log_weights[first];
  const double* const values = x.data();
  const Index* const to = columns + first;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const Offset begin = offsets[i] - first, end = offsets[i + 1] - first;
    const double own = values[i];
    for (Offset k = begin; k < end; ++k) drops[k] = own - values[to[k]];
    for (Offset k = begin; held[i] && edges == Edges::kMovable && k < end; ++k) {
      if (!held[to[k]]) continue;
      if (logs != masked) logs = std::copy_n(logs, count, masked) - count;
      masked[k] = kNoEdge;
    }
  }
  for (Offset k = 0; is_contracted() && k < count; ++k) drops[k] += biases_[first + k];
  return {rows, first, {count, logs, drops}, masked + room};
}

}  // namespace graphreg::pnorm
