#include "spectral/elimination.hpp"

#include "linalg/cholesky.hpp"

namespace graphreg {
namespace {

// The rows that go, in an order that keeps the fill small among them.
std::vector<Index> in_sparse_order(const CsrView& graph, const std::vector<bool>& is_kept,
                                   Runtime& runtime) {
  std::vector<Index> going, places(graph.n);
  for (Index i = 0; i < graph.n; ++i) {
    places[i] = Index(going.size());
    if (!is_kept[i]) going.push_back(i);
  }
  // The graph is numbered outwards from one row, so backwards is a fair order already.
  if (going.size() < 32) return {going.rbegin(), going.rend()};
  const auto length = [&](Index place) {
    return std::count_if(graph.columns + graph.offsets[going[place]],
                         graph.columns + graph.offsets[going[place] + 1],
                         [&](Index j) { return !is_kept[j]; });
  };
  Csr among = Csr::with_row_lengths(Index(going.size()), length, runtime);
  for_rows(among.view(), runtime, [&](Index place, int) {
    Offset out = among.offsets[place];
    for (Offset e = graph.offsets[going[place]]; e < graph.offsets[going[place] + 1]; ++e) {
      if (is_kept[graph.columns[e]]) continue;
      among.columns[out] = places[graph.columns[e]];
      among.weights[out++] = graph.weights[e];
    }
  });
  const EliminationOrder order =
      elimination_order(among.view(), FillBound(among.view(), runtime), runtime);
  std::vector<Index> rows(going.size());
  for (std::size_t place = 0; place < going.size(); ++place) rows[order[place]] = going[place];
  return rows;
}

}  // namespace

std::vector<Index> EliminationPlanner::order(const std::vector<bool>& is_kept, Runtime& runtime) {
  // A single kept row adds one share to a row at most, so one order serves whichever it is.
  const auto key = std::ranges::count(is_kept, true) == 1 ? std::vector<bool>(graph_.n) : is_kept;
  if (!orders_.contains(key)) orders_.emplace(key, in_sparse_order(graph_, key, runtime));
  std::vector<Index> rows = orders_.at(key);
  std::erase_if(rows, [&](Index row) { return is_kept[row]; });
  return rows;
}

std::optional<EliminationPlan> EliminationPlanner::plan(const std::vector<bool>& is_kept,
                                                        double most_operations, Runtime& runtime) {
  const CsrView& graph = graph_;
  EliminationPlan plan{order(is_kept, runtime), std::vector<Index>(graph.n)};
  plan.count = Index(plan.rows.size());
  for (Index i = 0; i < graph.n; ++i) {
    if (is_kept[i]) plan.rows.push_back(i);
  }
  for (Index step = 0; step < graph.n; ++step) plan.steps[plan.rows[step]] = step;

  // A row has a share of each row on the way up the elimination tree from its earlier neighbours.
  std::vector<Index> parents(plan.count, graph.n), met_at(plan.count, -1), takers(plan.count, 0);
  for (Index step = 0; step < graph.n; ++step) {
    const Index row = plan.rows[step], limit = std::min(step, plan.count);
    for (Offset e = graph.offsets[row]; e < graph.offsets[row + 1]; ++e) {
      for (Index s = plan.steps[graph.columns[e]]; s < limit && met_at[s] != step; s = parents[s]) {
        parents[s] = std::min(parents[s], step);
        met_at[s] = step;
        plan.operations += ++takers[s];
        ++plan.shares;
      }
    }
    if (plan.operations > most_operations) return std::nullopt;
    if (step % 1024 == 1023) runtime.poll();
  }
  // The last row of each piece that goes leaves all its takers tied to one another.
  const auto pairs = [](double rows) { return rows * (rows - 1) / 2; };
  for (Index s = 0; s < plan.count; ++s) {
    if (parents[s] >= plan.count) plan.new_ties += pairs(takers[s]);
  }
  plan.new_ties = std::min(plan.new_ties, pairs(graph.n - plan.count));
  return plan;
}

}  // namespace graphreg
