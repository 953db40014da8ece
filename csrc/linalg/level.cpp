#include "linalg/level.hpp"

namespace graphreg {
namespace {

// With less work than this, a thread costs more than it saves.
constexpr Offset kEntriesPerPart = 20'000;

// Cuts the rows into parts of equal work; entries_before(i) counts the entries of rows [0, i).
template <class EntriesBefore>
Level with_parts(Index n, Offset expected_entries, const EntriesBefore& entries_before,
                 Runtime& runtime) {
  const auto work_before = [&](Index i) { return entries_before(i) + 4 * Offset(i); };
  const Offset count = std::clamp<Offset>((expected_entries + 4 * Offset(n)) / kEntriesPerPart, 1,
                                          runtime.threads());
  Level level{n,
              0,
              {},
              Buffer<Offset>(n),
              Buffer<RowRuns>(n),
              Buffer<Edge>(entries_before(n)),
              Buffer<float>(n),
              Buffer<float>(n),
              Buffer<float>(n)};
  Index begin = 0;
  for (Offset part = 1; part <= count; ++part) {
    Index low = begin, high = n;
    while (low < high) {
      const Index middle = low + (high - low) / 2;
      if (work_before(middle) * count < work_before(n) * part) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low > begin) level.parts.push_back({begin, low});
    begin = low;
  }
  return level;
}

// Writes row i at `start`, sorted into its two runs. edge_at(k) gives each of its `count` edges.
template <class EdgeAt>
void store_row(Level& level, Range part, Index i, Offset start, Index count,
               const EdgeAt& edge_at) {
  Edge* const row = level.edges.data() + start;
  Index inside = 0, outside = count;
  float degree = 0, heaviest = 0;
  for (Index k = 0; k < count; ++k) {
    const Edge edge = edge_at(k);
    const bool is_inside =
        std::uint32_t(edge.to - part.begin) < std::uint32_t(part.end - part.begin);
    outside -= !is_inside;
    row[is_inside ? inside : outside] = edge;
    inside += is_inside;
    degree += edge.weight;
    heaviest = std::max(heaviest, edge.weight);
  }
  float damping = 0;
  for (Index k = inside; k < count; ++k) damping += kDamping * row[k].weight;
  level.starts[i] = start;
  level.runs[i] = {inside, count};
  level.degrees[i] = degree;
  level.damping[i] = damping;
  level.heaviest[i] = heaviest;
}

}  // namespace

Aggregates::Aggregates(Buffer<Index> row_parents, Index aggregates)
    : count(aggregates),
      parents(std::move(row_parents)),
      member_starts(Offset(count) + 1, 0),
      members(parents.size()) {
  for (const Index parent : parents) {
    if (parent != kNone) ++member_starts[parent];
  }
  std::partial_sum(member_starts.begin(), member_starts.end(), member_starts.begin());
  for (Index i = Index(parents.size()) - 1; i >= 0; --i) {
    if (parents[i] != kNone) members[--member_starts[parents[i]]] = i;
  }
}

Level Level::from_graph(const CsrView& graph, double unit, Runtime& runtime) {
  const auto entries_before = [&](Index i) { return graph.offsets[i] - graph.offsets[0]; };
  Level level = with_parts(graph.n, graph.entries(), entries_before, runtime);
  level.entries = graph.entries();
  const double scale = 1 / unit;
  level.for_parts(runtime, [&](Range part, Offset) {
    for (Index i = part.begin; i < part.end; ++i) {
      const Index* const columns = graph.columns + graph.offsets[i];
      const double* const weights = graph.weights + graph.offsets[i];
      const Index count = Index(graph.offsets[i + 1] - graph.offsets[i]);
      // The floor keeps every edge an edge. Weights near it are dealt with in scales.hpp.
      store_row(level, part, i, entries_before(i), count, [&](Index k) {
        return Edge{columns[k], float(std::max(weights[k] * scale, 1e-30))};
      });
    }
  });
  return level;
}

Level Level::contract(const Aggregates& aggregates, Runtime& runtime) const {
  const auto members_of = [&](Index i) {
    return std::span(aggregates.members.data() + aggregates.member_starts[i],
                     aggregates.members.data() + aggregates.member_starts[i + 1]);
  };
  // Room for the case that no edges merge. What stays unused is never touched, so costs nothing.
  Buffer<Offset> room(Offset(aggregates.count) + 1);
  room[0] = 0;
  runtime.for_each(aggregates.count, [&](Offset i) {
    room[i + 1] = 0;
    for (const Index member : members_of(Index(i))) room[i + 1] += runs[member].all;
  });
  std::partial_sum(room.begin(), room.end(), room.begin());
  Level coarse =
      with_parts(aggregates.count, entries / 4, [&](Index i) { return room[i]; }, runtime);

  std::vector<Offset> stored(coarse.parts.size());
  coarse.for_parts(runtime, [&](Range part, Offset part_index) {
    Buffer<float> sum_buffer(coarse.n, 0);
    Buffer<Index> touched_buffer(Offset(coarse.n) + 1);
    float* const sums = sum_buffer.data();
    Index* const touched = touched_buffer.data();
    const Index* const parents = aggregates.parents.data();
    Offset start = room[part.begin];
    for (Index i = part.begin; i < part.end; ++i) {
      Index count = 0;
      sums[i] = 1;  // so that edges inside the aggregate are not listed
      for (const Index member : members_of(i)) {
        for (const Edge& edge : row(member)) {
          const Index j = parents[edge.to];
          const float sum = sums[j];
          touched[count] = j;
          count += sum == 0;
          sums[j] = sum + edge.weight;
        }
      }
      store_row(coarse, part, i, start, count,
                [&](Index k) { return Edge{touched[k], sums[touched[k]]}; });
      sums[i] = 0;
      for (Index k = 0; k < count; ++k) sums[touched[k]] = 0;
      start += count;
      if (i % 16384 == 0) runtime.poll();
    }
    stored[part_index] = start - room[part.begin];
  });
  coarse.entries = std::accumulate(stored.begin(), stored.end(), Offset(0));
  return coarse;
}

}  // namespace graphreg
