#include "graph/assemble.hpp"

#include <cmath>
#include <span>

#include "base/machine.hpp"
#include "graph/invalid_edge.hpp"
#include "graph/scatter.hpp"
#include "graph/sort_row.hpp"

namespace graphreg {
namespace {

// An entry as one of its ends sees it. The target's copy has the sign bit of its weight set.
using Incidence = RowEntry;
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

// edge_weight(vertex, run) merges the incidences between one pair of vertices.
template <class EdgeWeight>
Csr assemble(const Entries& entries, Runtime& runtime, const EdgeWeight& edge_weight) {
  const Index n = entries.n;
  check_entries(entries, runtime);

  const auto both_ends = [=](Offset e, const auto& emit) {
    const Index source = entries.sources[e], target = entries.targets[e];
    if (source == target) return;
    emit(source, target, weight_of(entries, e));
    emit(target, source, -weight_of(entries, e));
  };
  Csr seen = scatter_rows(n, entries.count, 2 * entries.count, both_ends, runtime);

  const CsrView rows = seen.view();
  Buffer<Index> lengths(n);
  runtime.for_ranges(n, rows.grain(), [&](Offset first, Offset last, int) {
    std::vector<Incidence> row;
    for (Index i = Index(first); i < last; ++i) {
      Index* const columns = &seen.columns[rows.offsets[i]];
      double* const weights = &seen.weights[rows.offsets[i]];
      sort_row(columns, weights, rows.offsets[i + 1] - rows.offsets[i], row);
      Index kept = 0;
      for (auto run = row.begin(), stop = run; run != row.end(); run = stop) {
        while (stop != row.end() && stop->column == run->column) ++stop;
        // Ordering by weight too makes both ends add the same numbers in the same order.
        if (stop - run > 1) {
          std::ranges::sort(run, stop, {}, [](const Incidence& a) { return std::abs(a.weight); });
        }
        const double weight = edge_weight(i, Run(run, stop));
        check_edge(i, run->column, weight, n);
        columns[kept] = run->column, weights[kept] = weight;
        kept += weight > 0;
      }
      lengths[i] = kept;
    }
  });

  if (std::accumulate(lengths.begin(), lengths.end(), Offset(0)) == rows.entries()) return seen;
  Csr csr = Csr::with_row_lengths(n, [&](Index i) { return lengths[i]; }, runtime);
  for_rows(rows, runtime, [&](Index i, int) {
    std::copy_n(rows.columns + rows.offsets[i], lengths[i], &csr.columns[csr.offsets[i]]);
    std::copy_n(rows.weights + rows.offsets[i], lengths[i], &csr.weights[csr.offsets[i]]);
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
  const auto as_given = [=](Offset e, const auto& emit) {
    emit(entries.sources[e], entries.targets[e], weight_of(entries, e));
  };
  return scatter_rows(entries.n, entries.count, entries.count, as_given, runtime);
}

Csr assemble_matrix(const Entries& entries, const MatrixRules& rules, Runtime& runtime) {
  return assemble(entries, runtime, [&](Index vertex, Run run) {
    double sides[2] = {0, 0};
    for (const Incidence& entry : run) {
      double& side = sides[std::signbit(entry.weight)];
      side = std::abs(entry.weight) + (rules.repeats == Merge::kSum ? side : 0);
    }
    return rules.edge_weight(vertex, run[0].column, sides[0], sides[1]);
  });
}

Csr assemble_edges(const Entries& entries, Merge duplicates, Runtime& runtime) {
  return assemble(entries, runtime, [&](Index vertex, Run run) {
    const double low = std::abs(run.front().weight), high = std::abs(run.back().weight);
    if (duplicates == Merge::kEqual && low != high) {
      throw InvalidEdge(vertex, run[0].column,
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
