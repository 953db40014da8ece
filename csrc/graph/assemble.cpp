#include "graph/assemble.hpp"

#include <cmath>
#include <span>

#include "base/machine.hpp"
#include "graph/invalid_edge.hpp"

namespace graphreg {
namespace {

// An entry as one of its ends sees it. The target's copy has the sign bit of its weight set.
struct Incidence {
  Index neighbor;
  double weight;
};
using Run = std::span<const Incidence>;

double weight_of(const Entries& entries, Offset e) {
  return entries.weights ? std::abs(entries.weights[e]) : 1.0;
}

void check_entries(const Entries& entries, Runtime& runtime) {
  const Index n = entries.n;
  require_memory(48.0 * n + 44.0 * double(entries.count), message("A graph of ", n, " vertices"));
  runtime.for_each(entries.count, [&](Offset e) {
    check_edge(entries.sources[e], entries.targets[e], entries.weights ? entries.weights[e] : 1, n);
  });
}

// Calls visit(e, owns) for each entry, last to first, on every thread. A thread may touch only the
// vertices that it owns, which is faster than scattering with atomics.
template <class Visit>
void for_entries(const Entries& entries, Runtime& runtime, const Visit& visit) {
  const Offset owners = entries.count < (1 << 15) ? 1 : runtime.threads();
  runtime.for_tasks(owners, [&](Offset owner, int) {
    const Offset begin = entries.n * owner / owners;
    const Index owned = Index(entries.n * (owner + 1) / owners - begin);
    const auto owns = [&](Index vertex) { return is_vertex(vertex - begin, owned); };
    for (Offset e = entries.count - 1; e >= 0; --e) {
      if (e % 4096 == 4095) runtime.poll();
      visit(e, owns);
    }
  });
}

// Calls visit(vertex, incidence) for both ends of each entry.
template <class Visit>
void for_incidences(const Entries& entries, Runtime& runtime, const Visit& visit) {
  for_entries(entries, runtime, [&](Offset e, const auto& owns) {
    const Index source = entries.sources[e], target = entries.targets[e];
    if (source == target) return;
    const double weight = weight_of(entries, e);
    if (owns(source)) visit(source, Incidence{target, weight});
    if (owns(target)) visit(target, Incidence{source, -weight});
  });
}

// edge_weight(vertex, run) merges the incidences between one pair of vertices.
template <class EdgeWeight>
Csr assemble(const Entries& entries, Runtime& runtime, const EdgeWeight& edge_weight) {
  const Index n = entries.n;
  check_entries(entries, runtime);

  // Filling each row from its end leaves `starts` at the beginnings.
  Buffer<Offset> starts(Offset(n) + 1, 0);
  for_incidences(entries, runtime, [&](Index vertex, Incidence) { ++starts[vertex]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Incidence> incidences(starts[n]);
  for_incidences(entries, runtime,
                 [&](Index vertex, Incidence seen) { incidences[--starts[vertex]] = seen; });

  const CsrView rows{n, starts.data()};
  Buffer<Index> lengths(n);
  for_rows(rows, runtime, [&](Index i, int) {
    Incidence* const begin = incidences.data() + starts[i];
    Incidence* const end = incidences.data() + starts[i + 1];
    // Ordering by weight too makes both ends add the same numbers in the same order.
    std::sort(begin, end, [](const Incidence& a, const Incidence& b) {
      return a.neighbor != b.neighbor ? a.neighbor < b.neighbor
                                      : std::abs(a.weight) < std::abs(b.weight);
    });
    Incidence* kept = begin;
    for (Incidence *run = begin, *stop = begin; run != end; run = stop) {
      while (stop != end && stop->neighbor == run->neighbor) ++stop;
      const Incidence edge{run->neighbor, edge_weight(i, Run(run, stop))};
      check_edge(i, edge.neighbor, edge.weight, n);
      if (edge.weight > 0) *kept++ = edge;
    }
    lengths[i] = Index(kept - begin);
  });

  Csr csr = Csr::with_row_lengths(n, [&](Index i) { return lengths[i]; }, runtime);
  for_rows(rows, runtime, [&](Index i, int) {
    for (Index k = 0; k < lengths[i]; ++k) {
      csr.columns[csr.offsets[i] + k] = incidences[starts[i] + k].neighbor;
      csr.weights[csr.offsets[i] + k] = incidences[starts[i] + k].weight;
    }
  });
  return csr;
}

}  // namespace

void MatrixRules::refuse_asymmetry(Index i, Index j, double there, double back) {
  throw InvalidEdge(i, j,
                    message("has weight ", there, " one way and ", back,
                            " the other, so the matrix is not symmetric; pass it to Graph with "
                            "symmetrize=\"mean\", \"max\" or \"min\""));
}

Csr group_by_source(const Entries& entries, Runtime& runtime) {
  check_entries(entries, runtime);
  Buffer<Offset> left(entries.n, 0, runtime);
  for_entries(entries, runtime, [&](Offset e, const auto& owns) {
    if (owns(entries.sources[e])) ++left[entries.sources[e]];
  });
  Csr rows = Csr::with_row_lengths(entries.n, [&](Index i) { return left[i]; }, runtime);
  runtime.for_each(entries.n, [&](Offset i) { left[i] = rows.offsets[i + 1]; });
  for_entries(entries, runtime, [&](Offset e, const auto& owns) {
    if (!owns(entries.sources[e])) return;
    const Offset place = --left[entries.sources[e]];
    rows.columns[place] = entries.targets[e];
    rows.weights[place] = weight_of(entries, e);
  });
  return rows;
}

Csr assemble_matrix(const Entries& entries, const MatrixRules& rules, Runtime& runtime) {
  return assemble(entries, runtime, [&](Index vertex, Run run) {
    double sides[2] = {0, 0};
    for (const Incidence& entry : run) {
      double& side = sides[std::signbit(entry.weight)];
      side = std::abs(entry.weight) + (rules.repeats == Merge::kSum ? side : 0);
    }
    return rules.edge_weight(vertex, run[0].neighbor, sides[0], sides[1]);
  });
}

Csr assemble_edges(const Entries& entries, Merge duplicates, Runtime& runtime) {
  return assemble(entries, runtime, [&](Index vertex, Run run) {
    const double low = std::abs(run.front().weight), high = std::abs(run.back().weight);
    if (duplicates == Merge::kEqual && low != high) {
      throw InvalidEdge(vertex, run[0].neighbor,
                        message("is listed with the different weights ", low, " and ", high,
                                "; pass duplicates=\"sum\", \"mean\" or \"max\""));
    }
    if (duplicates != Merge::kSum && duplicates != Merge::kMean) return high;
    double sum = 0;
    for (const Incidence& entry : run) sum += std::abs(entry.weight);
    return duplicates == Merge::kSum ? sum : sum / double(run.size());
  });
}

}  // namespace graphreg
