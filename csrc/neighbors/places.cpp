#include "neighbors/places.hpp"

#include <bit>
#include <numeric>

#include "base/random.hpp"

namespace graphreg {
namespace {

// One point in the form in which copies are equal bit for bit.
struct Canonical {
  std::vector<double> values;
  const Index* columns = nullptr;

  void load(const Points& points, Index i) {
    const Row row = points.row(i);
    values.resize(row.size);
    points.load_canonical(i, values.data());
    columns = row.columns;
  }

  std::uint64_t hash() const {
    std::uint64_t sum = 0;
    for (std::size_t j = 0; j < values.size(); ++j) {
      const std::uint64_t column = columns ? columns[j] : j;
      sum += mix_bits(std::rotr(std::bit_cast<std::uint64_t>(values[j]), 32) +
                      column * 0x9e3779b97f4a7c15);
    }
    return mix_bits(sum);
  }

  bool operator==(const Canonical& other) const {
    return values == other.values &&
           (!columns || std::equal(columns, columns + values.size(), other.columns));
  }
};

// The lowest index of a point equal to each point.
Buffer<Index> first_copies(const Points& points, Runtime& runtime) {
  const Index n = points.size();
  Buffer<std::uint64_t> hashes(n);
  runtime.for_ranges(n, points.grain(), [&](Offset begin, Offset end, int) {
    Canonical point;
    for (Index i = Index(begin); i < end; ++i) {
      point.load(points, i);
      hashes[i] = point.hash();
    }
  });

  // An open hash table, in which each slot ends up with the lowest index of its place.
  const Offset slots = Offset(std::bit_ceil(std::uint64_t(n) * 2));
  Buffer<Index> table(slots, -1);
  Buffer<std::uint32_t> slot_of(n);
  runtime.for_ranges(n, points.grain(), [&](Offset begin, Offset end, int) {
    Canonical point, other;
    for (Index i = Index(begin); i < end; ++i) {
      if (i + 16 < end) __builtin_prefetch(&table[hashes[i + 16] & (slots - 1)]);
      for (Offset slot = hashes[i] & (slots - 1);; slot = (slot + 1) & (slots - 1)) {
        slot_of[i] = std::uint32_t(slot);
        Index held = -1;
        const auto claim = [&] {
          return __atomic_compare_exchange_n(&table[slot], &held, i, false, __ATOMIC_RELAXED,
                                             __ATOMIC_RELAXED);
        };
        if (claim()) break;
        if (hashes[held] != hashes[i]) continue;
        point.load(points, i);
        other.load(points, held);
        if (point != other) continue;
        while (i < held && !claim()) continue;
        break;
      }
    }
  });
  Buffer<Index> first(n);
  runtime.for_each(n, [&](Offset i) { first[i] = table[slot_of[i]]; });
  return first;
}

}  // namespace

Places::Places(const Points& points, Runtime& runtime) : distinct_(points) {
  const Index n = points.size();
  const Buffer<Index> first = first_copies(points, runtime);
  Index count = 0;
  for (Index i = 0; i < n; ++i) count += first[i] == i;
  if (count == n) return;

  std::vector<Index> leaders;
  place_of_.resize(n);
  starts_.assign(count + 1, 0);
  for (Index i = 0; i < n; ++i) {
    place_of_[i] = first[i] == i ? Index(leaders.size()) : place_of_[first[i]];
    if (first[i] == i) leaders.push_back(i);
    ++starts_[place_of_[i]];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  members_.resize(n);
  for (Index i = n - 1; i >= 0; --i) members_[--starts_[place_of_[i]]] = i;
  distinct_ = points.subset(std::move(leaders));
}

}  // namespace graphreg
