#pragma once

#include <cstdint>
#include <optional>

#include "neighbors/collector.hpp"

namespace graphreg {

constexpr const char* kSearchStage = "finding neighbours";

enum class Effort { kExact, kApproximate, kAuto };

struct SearchOptions {
  Effort effort = Effort::kAuto;
  Index typical_k = 10;  // guides tuning only
  std::uint64_t seed = 0;
};

// Measured on a sample, or empty where the search was exact.
using Recall = std::optional<double>;

// An immutable index of distinct points. Where `queries` is null they are the points themselves,
// and none is offered to itself.
class Searcher {
 public:
  virtual ~Searcher() = default;

  // Exact, and offers no pair twice.
  virtual void search(const Points* queries, Collector& collector, Runtime& runtime) const = 0;

  // There must be enough points to fill the lists.
  virtual Recall fill(const Points* queries, NearestLists& lists, Runtime& runtime) const {
    search(queries, lists, runtime);
    return {};
  }
};

// The group that all of the points belong to, or kMixed. Negative ids are padding.
constexpr Index kMixed = -1;
inline Index common_group(const Index* groups, const Index* ids, Offset count) {
  for (Offset p = 1; p < count; ++p) {
    if (ids[p] >= 0 && groups[ids[p]] != groups[ids[0]]) return kMixed;
  }
  return groups[ids[0]];
}

}  // namespace graphreg
