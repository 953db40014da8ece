#include "neighbors/cells.hpp"

#include <cmath>
#include <mutex>
#include <numeric>

#include "neighbors/collector.hpp"

namespace graphreg {
namespace {

constexpr int kNearCells = 6;

// What float32 arithmetic can add to a difference of two scores, for each of the sketches in them.
float rounding(float scale) { return float(2e-6 * std::pow(scale * kSketchNorm, 2)); }

std::vector<Index> all_of(Offset count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void add_to(double* sum, const Sketch& sketch, int width, double weight) {
  for (int j = 0; j < width; ++j) sum[j] += weight * sketch.scale * sketch.values[j];
}

}  // namespace

float Cells::blur() const { return 0.5f * std::sqrt(float(centers_.width())) + 1; }

void Cells::set_centers(const std::vector<double>& coordinates, int width, Runtime& runtime) {
  centers_ = SketchRows(std::ssize(coordinates) / width, width);
  for (Offset c = 0; c < size(); ++c) centers_.assign(c, &coordinates[c * width]);
  center_panels_ = SketchPanels(centers_, all_of(size()), runtime);
}

// Calls use(i, nearest cell, scores against all the centres) for each rows[chosen[i]].
template <class Use>
void Cells::score_all(const SketchRows& rows, std::span<const Index> chosen, Runtime& runtime,
                      const Use& use) const {
  const int padded = int(center_panels_.size());
  const Offset grain = kStripRows * (1 + (1 << 22) / (Offset(padded) * rows.width()));
  runtime.for_ranges(std::ssize(chosen), grain, [&](Offset begin, Offset end, int) {
    Buffer<float> scores(kStripRows * padded);
    for (Offset first = begin; first < end; first += kStripRows) {
      const Offset count = std::min<Offset>(kStripRows, end - first);
      sketch_loops().score(rows.strip(chosen.subspan(first, count)), center_panels_.view(0, padded),
                           scores.data());
      for (Offset r = 0; r < count; ++r) {
        const float* const row = &scores[r * padded];
        use(first + r, sketch_loops().position_of_least(row, padded), row);
      }
    }
  });
}

// Lloyd's iteration on a sample. In high dimensions a centre that falls between clusters draws in
// every cluster without a centre, so the early rounds split large cells and drop small ones.
void Cells::train(const SketchRows& rows, Index target, Random& random, Runtime& runtime) {
  constexpr int kPerCell = 40, kRounds = 7, kSettlingRounds = 2;
  const int width = rows.width();
  const Index wanted = Index(rows.size() / target);
  std::vector<double> coordinates(std::max(wanted / 2, 1) * Offset(width));
  if (wanted < 4) return set_centers(std::vector<double>(width), width, runtime);
  double* next = coordinates.data();
  for (const Index i : random.sample(Index(rows.size()), wanted / 2)) {
    add_to(std::exchange(next, next + width), rows[i], width, 1);
  }
  set_centers(coordinates, width, runtime);

  const std::vector<Index> sample = random.sample(Index(rows.size()), Offset(wanted) * kPerCell);
  std::vector<Index> nearest(sample.size());
  for (int round = 0; round < kRounds; ++round) {
    score_all(rows, sample, runtime,
              [&](Offset i, Index cell, const float*) { nearest[i] = cell; });
    std::vector<std::vector<Index>> members(size());
    for (std::size_t i = 0; i < sample.size(); ++i) members[nearest[i]].push_back(sample[i]);
    const bool settling = round >= kRounds - kSettlingRounds;
    coordinates.clear();
    for (const std::vector<Index>& cell : members) {
      const Index count = Index(cell.size());
      if (count < (settling ? 1 : kPerCell / 8)) continue;
      std::vector<double> mean(width);
      for (const Index i : cell) add_to(mean.data(), rows[i], width, 1.0 / count);
      // Each part starts a little way from the mean towards one member.
      const Index parts = settling ? 1 : std::max((count + kPerCell / 3) / kPerCell, 1);
      const double pull = parts > 1 ? 0.1 : 0;
      for (const Index m : random.sample(count, parts)) {
        for (const double x : mean) coordinates.push_back(x * (1 - pull));
        add_to(&coordinates[coordinates.size() - width], rows[cell[m]], width, pull);
      }
    }
    set_centers(coordinates, width, runtime);
  }
}

Cells::Cells(const SketchRows& rows, Index target, Membership& members, Random& random,
             Runtime& runtime) {
  train(rows, target, random, runtime);
  const Offset count = size(), padded = center_panels_.size();
  // gaps[B][A] is the least of score(y, A) - score(y, B) over the members y of B.
  Buffer<float> gaps(count * padded, float(kInfinity));
  std::vector<float> largest_scale(count);
  std::vector<SpinLock> locks(count);
  members = {Buffer<Index>(rows.size()), Buffer<float>(rows.size())};
  score_all(rows, all_of(rows.size()), runtime, [&](Offset i, Index cell, const float* scores) {
    members.cells[i] = cell;
    members.scores[i] = scores[cell] + rounding(rows[i].scale);
    const std::lock_guard lock(locks[cell]);
    sketch_loops().lower_to(scores, members.scores[i], int(padded), &gaps[cell * padded]);
    largest_scale[cell] = std::max(largest_scale[cell], rows[i].scale);
  });

  std::vector<double> norms(count);
  for (Offset c = 0; c < count; ++c) norms[c] = product(centers_[c], centers_[c], rows.width());
  borders_ = Buffer<Border>(count * count);
  near_from_.resize(count);
  runtime.for_ranges(count, 32, [&](Offset begin, Offset end, int) {
    std::vector<float> nearness(count);
    for (Offset b = begin; b < end; ++b) {
      for (Offset a = 0; a < count; ++a) {
        const double cross = product(centers_[a], centers_[b], rows.width());
        const double slope = std::sqrt((norms[a] + norms[b]) * (1 + 1e-12) - 2 * cross + 1e-30);
        const double gap =
            gaps[b * padded + a] - 2 * (rounding(centers_[a].scale) + rounding(centers_[b].scale));
        const double offset = a == b ? -kInfinity : gap / slope - blur() * largest_scale[b];
        borders_[b * count + a] = {float(1 / slope), float(offset)};
        nearness[a] = float(1 / slope);
      }
      const auto last_near = nearness.begin() + std::min<Offset>(kNearCells, count - 1);
      std::nth_element(nearness.begin(), last_near, nearness.end(), std::greater());
      near_from_[b] = *last_near;
    }
  });
}

void Cells::score_against(std::span<const Index> cells, const PanelView& points,
                          float* scores) const {
  sketch_loops().score_by_row(centers_.strip(cells), points, scores);
}

Membership Cells::locate(const SketchRows& rows, Runtime& runtime) const {
  Membership members{Buffer<Index>(rows.size()), Buffer<float>(rows.size())};
  score_all(rows, all_of(rows.size()), runtime, [&](Offset i, Index cell, const float* scores) {
    members.cells[i] = cell;
    members.scores[i] = scores[cell] + rounding(rows[i].scale);
  });
  return members;
}

}  // namespace graphreg
