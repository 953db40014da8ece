#include "linalg/level_graph.hpp"

#include <bit>

namespace graphreg {
namespace {

// With less work than this, a thread costs more than it saves.
constexpr Offset kEntriesPerPart = 100'000;

}  // namespace

Parts::Parts(Index n, const Offset* entries_before, Index granule, int threads, bool in_phases) {
  const auto work_before = [&](Index i) {
    return entries_before[i] - entries_before[0] + 4 * Offset(i);
  };
  const Offset worthwhile = work_before(n) / kEntriesPerPart;
  per_phase_ = std::clamp<Offset>(worthwhile, 1, threads);
  const Offset phases = std::clamp<Offset>(worthwhile / per_phase_, 4, 32);
  const Offset count = in_phases && per_phase_ > 1 ? per_phase_ * phases : per_phase_;
  Index begin = 0;
  for (Offset part = 1; part <= count; ++part) {
    Index low = begin / granule, high = n / granule;
    while (low < high) {
      const Index middle = low + (high - low) / 2;
      if (work_before(middle * granule) * count < work_before(n) * part) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low * granule > begin) ranges_.push_back({begin, low * granule});
    begin = low * granule;
  }
}

// Each thread collects the members of a range of aggregates. Those lie close together, so it can
// pass over most chunks of rows.
Aggregates::Aggregates(Buffer<Index> row_parents, Index aggregates, Runtime& runtime)
    : count(aggregates), parents(std::move(row_parents)), members(parents.size()) {
  constexpr Offset kChunk = 1 << 12;
  const Offset n = parents.size(), owners = std::clamp<Offset>(n >> 15, 1, runtime.threads());
  std::vector<Range> parents_in((n + kChunk - 1) / kChunk, {0, count});
  if (owners > 1) {
    runtime.for_ranges(n, kChunk, [&](Offset begin, Offset end, int) {
      Index low = count, high = kNone;
      for (Offset i = begin; i < end; ++i) {
        low = std::min(low, parents[i] == kNone ? count : parents[i]);
        high = std::max(high, parents[i]);
      }
      parents_in[begin / kChunk] = {low, high + 1};
    });
  }
  const auto for_members = [&](const auto& begin_with, const auto& visit) {
    runtime.for_tasks(owners, [&](Offset owner, int) {
      const Range own{Index(count * owner / owners), Index(count * (owner + 1) / owners)};
      for (Index parent = own.begin; parent < own.end; ++parent) begin_with(parent);
      Index rows[kChunk];
      for (Offset begin = 0; begin < n; begin += kChunk) {
        const Range present = parents_in[begin / kChunk];
        if (present.end <= own.begin || present.begin >= own.end) continue;
        Index found = 0;
        for (Offset i = begin, end = std::min(begin + kChunk, n); i < end; ++i) {
          rows[found] = Index(i);
          found += unsigned(parents[i] - own.begin) < unsigned(own.end - own.begin);
        }
        for (const Index i : std::span(rows, found)) visit(i);
      }
    });
  };
  Buffer<Index> next(count);
  for_members([&](Index parent) { next[parent] = 0; }, [&](Index i) { ++next[parents[i]]; });
  member_starts = prefix_sums<Index>(count, [&](Offset i) { return next[i]; }, runtime);
  for_members([&](Index parent) { next[parent] = member_starts[parent]; },
              [&](Index i) { members[next[parents[i]]++] = i; });
}

LevelGraph LevelGraph::borrow(const CsrView& graph, double unit, Runtime& runtime) {
  LevelGraph result;
  result.n = graph.n, result.entries = graph.entries(), result.scale = 1 / unit;
  result.begins = graph.offsets, result.ends = graph.offsets + 1;
  result.columns = graph.columns, result.weights = graph.weights;
  result.parts = Parts(graph.n, graph.offsets, 1, runtime.threads());
  return result;
}

void LevelGraph::weigh_rows(Runtime& runtime) {
  rows = Buffer<RowWeights>(n);
  parts.run(runtime, [&](Range part, Offset) {
    for (Index i = part.begin; i < part.end; ++i) {
      double degree = 0, heaviest = 0;
      for (Offset e = begins[i]; e < ends[i]; ++e) {
        degree += weights[e];
        heaviest = std::max(heaviest, weights[e]);
      }
      rows[i] = {single(degree), single(heaviest)};
    }
  });
}

LevelGraph LevelGraph::contract(const Aggregates& aggregates, Runtime& runtime) const {
  // Room for the case that no edges merge. What stays unused is never touched, so costs nothing.
  const Index count = aggregates.count;
  const auto room_for = [&](Offset i) {
    Offset sum = 0;
    for (const Index member : aggregates.members_of(Index(i))) sum += length(member);
    return sum;
  };
  const auto room = prefix_sums<Offset>(count, room_for, runtime);
  Csr csr{Buffer<Offset>(2 * Offset(count)), Buffer<Index>(room[count] + count),
          Buffer<double>(room[count] + count)};
  Offset *const coarse_begins = csr.offsets.data(), *const coarse_ends = coarse_begins + count;
  LevelGraph coarse{count,
                    0,
                    scale,
                    coarse_begins,
                    coarse_ends,
                    csr.columns.data(),
                    csr.weights.data(),
                    Buffer<RowWeights>(count),
                    Parts(count, room.data(), 1, runtime.threads()),
                    {}};

  std::vector<Offset> stored(coarse.parts.size());
  coarse.parts.run(runtime, [&](Range part, Offset part_index) {
    Buffer<double> sum_buffer(count, 0);
    double* const sums = sum_buffer.data();
    const Index* const parents = aggregates.parents.data();
    const Index* const members = aggregates.members.data();
    const Index last_member = aggregates.member_starts[count] - 1;
    // One more place for each row takes the entry that is written past its end.
    Offset start = room[part.begin] + part.begin;
    for (Index i = part.begin; i < part.end; ++i) {
      Index* const neighbors = csr.columns.data() + start;
      Index found = 0;
      sums[i] = 1;  // so that edges inside the aggregate are not listed
      for (Index m = aggregates.member_starts[i]; m < aggregates.member_starts[i + 1]; ++m) {
        __builtin_prefetch(begins + members[std::min(m + 16, last_member)]);
        prefetch(members[std::min(m + 8, last_member)]);
        for (Offset e = begins[members[m]], end = ends[members[m]]; e < end; ++e) {
          const Index j = parents[columns[e]];
          const double sum = sums[j];
          neighbors[found] = j;
          found += std::bit_cast<std::uint64_t>(sum) == 0;
          sums[j] = sum + weights[e];
        }
      }
      sums[i] = 0;
      double degree = 0, heaviest = 0;
      for (Index k = 0; k < found; ++k) {
        const double weight = csr.weights[start + k] = std::exchange(sums[neighbors[k]], 0);
        degree += weight;
        heaviest = std::max(heaviest, weight);
      }
      coarse.rows[i] = {single(degree), single(heaviest)};
      coarse_begins[i] = start;
      coarse_ends[i] = start += found;
      if (i % 16384 == 0) runtime.poll();
    }
    stored[part_index] = start - coarse_begins[part.begin];
  });
  coarse.entries = std::accumulate(stored.begin(), stored.end(), Offset(0));
  coarse.storage = std::move(csr);
  return coarse;
}

}  // namespace graphreg
