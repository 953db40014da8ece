#include "neighbors/cell_index.hpp"

#include <cmath>

namespace graphreg {
namespace {

// Products of coordinates that count as affordable: some tens of seconds of one core.
constexpr double kAffordable = 2.5e12;

// The sample holds about this many neighbours. It must show a recall well above 0.99, so that
// chance is unlikely to leave the whole below that.
constexpr Offset kSampledNeighbors = 10000;
constexpr double kSampleRecall = 0.995;

double expected_pairs_per_point(double n, Effort effort) {
  const bool exact = effort == Effort::kExact || (effort == Effort::kAuto && n < 2e5);
  return exact ? n / 2 : std::min(n / 2, 12 * std::sqrt(n));
}

}  // namespace

// Some queries and their true neighbours.
struct CellIndex::Sample {
  struct Pair {
    Offset position;
    Index query, neighbor;
  };
  std::vector<Pair> pairs;
  double products_per_query;

  static bool is_found(const Pair& pair, const NearestLists& lists) {
    const Index* const listed = &lists.indices[Offset(pair.query) * lists.k];
    return std::find(listed, listed + lists.k, pair.neighbor) != listed + lists.k;
  }
};

CellIndex::CellIndex(const Points& points, const SearchOptions& options, Runtime& runtime)
    : CellIndex(points, options, Random(options.seed), runtime) {}

CellIndex::CellIndex(const Points& points, const SearchOptions& options, Random random,
                     Runtime& runtime)
    : points_(points),
      options_(options),
      sketcher_(points, options.typical_k, expected_pairs_per_point(points.size(), options.effort),
                random, runtime) {
  const double n = points.size();
  const SketchRows rows = sketcher_.sketch(points, runtime);
  const double cell_size = std::min(n, std::max({256.0, std::sqrt(n), 4.0 * options.typical_k}));
  Membership members;
  cells_ = Cells(rows, Index(cell_size), members, random, runtime);
  const Offset block_size = std::clamp<Offset>(points.size() / 8, 128, kMaxBlock);
  blocks_ = Blocks(rows, members, cells_.size(), block_size, true, runtime);
  cell_of_ = std::move(members.cells);
}

Blocks CellIndex::arrange(const Points* queries, Runtime& runtime) const {
  if (!queries) return {};
  const SketchRows rows = sketcher_.sketch(*queries, runtime);
  const Offset block_size = std::clamp<Offset>(queries->size() / 8, 32, kMaxBlock);
  return Blocks(rows, cells_.locate(rows, runtime), cells_.size(), block_size, false, runtime);
}

SketchedPoints CellIndex::asking(const Points* queries, const Blocks& arranged) const {
  return queries ? SketchedPoints{*queries, arranged} : SketchedPoints{points_, blocks_};
}

CellScan CellIndex::scan(SketchedPoints queries, Collector& collector, Runtime& runtime) const {
  return CellScan(sketcher_, cells_, {points_, blocks_}, queries, collector, runtime);
}

void CellIndex::search(const Points* queries, Collector& collector, Runtime& runtime) const {
  const Blocks arranged = arrange(queries, runtime);
  CellScan all = scan(asking(queries, arranged), collector, runtime);
  all.seed(0);
  all.sweep();
}

bool CellIndex::is_affordable(double pairs) const {
  return options_.effort == Effort::kAuto && pairs * (sketcher_.width() + 16) <= kAffordable;
}

CellIndex::Sample CellIndex::search_sample(SketchedPoints queries, Index k,
                                           Runtime& runtime) const {
  const bool among_points = &queries.blocks == &blocks_;
  std::vector<Index> positions, ids;
  const Offset count = std::clamp<Offset>(kSampledNeighbors / k, 500, 4000);
  for (const Index p : Random(~options_.seed).sample(Index(queries.blocks.ids.size()), count)) {
    if (queries.blocks.ids[p] < 0) continue;
    positions.push_back(p);
    ids.push_back(queries.blocks.ids[p]);
  }
  const Points chosen = queries.points.subset(ids);
  const Blocks arranged = arrange(&chosen, runtime);
  NearestLists truth(chosen.size(), k + among_points, runtime);
  CellScan exact = scan({chosen, arranged}, truth, runtime);
  exact.set_stage("sampling neighbours");
  exact.seed(truth.k);
  exact.sweep();

  Sample sample{{}, exact.pairs() / chosen.size()};
  for (Offset s = 0; s < chosen.size(); ++s) {
    for (Index slot = 0, kept = 0; kept < k; ++slot) {
      const Index neighbor = truth.indices[s * truth.k + slot];
      if (among_points && neighbor == ids[s]) continue;
      sample.pairs.push_back({positions[s], ids[s], neighbor});
      ++kept;
    }
  }
  return sample;
}

Recall CellIndex::fill(const Points* queries, NearestLists& lists, Runtime& runtime) const {
  const Blocks arranged = arrange(queries, runtime);
  const SketchedPoints asked = asking(queries, arranged);
  // Among the points themselves, most products serve two queries.
  const double effective_queries = lists.queries * (queries ? 1 : 0.55);
  std::optional<Sample> sample;
  if (options_.effort != Effort::kExact && lists.queries > 2000 && cells_.size() > 1 &&
      !is_affordable(effective_queries * points_.size())) {
    sample = search_sample(asked, lists.k, runtime);
    if (is_affordable(effective_queries * sample->products_per_query)) sample.reset();
  }

  CellScan all = scan(asked, lists, runtime);
  all.seed(lists.k);
  if (!sample) {
    all.sweep();
    return {};
  }
  std::vector<double> shares;
  for (const Sample::Pair& pair : sample->pairs) {
    const bool found = Sample::is_found(pair, lists);
    shares.push_back(found ? 0 : all.share_needed(pair.position, cell_of_[pair.neighbor]));
  }
  const auto enough = shares.begin() + Offset(kSampleRecall * double(shares.size()));
  std::nth_element(shares.begin(), enough, shares.end());
  all.restrict_to(std::max(*enough * 1.001, 1e-6));
  all.sweep();
  const auto found = std::count_if(sample->pairs.begin(), sample->pairs.end(),
                                   [&](const auto& pair) { return Sample::is_found(pair, lists); });
  return double(found) / double(shares.size());
}

}  // namespace graphreg
