#include "neighbors/collector.hpp"

#include <mutex>

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace graphreg {

NearestLists::NearestLists(Index n, Index length, Runtime& runtime) : queries(n), k(length) {
  const Offset entries = Offset(n) * k;
  require_memory(12.0 * double(entries), message("Listing ", k, " neighbours of ", n, " points"));
  indices = Buffer<Index>(entries);
  squared = Buffer<double>(entries);
  locks_ = std::vector<SpinLock>(n);
  runtime.for_ranges(entries, 1 << 19, [&](Offset begin, Offset end, int) {
    std::fill(&indices[begin], &indices[end], kNobody);
    std::fill(&squared[begin], &squared[end], kInfinity);
  });
}

NearestLists NearestLists::first(Index length, Runtime& runtime) const {
  NearestLists copy(queries, std::min(length, k), runtime);
  runtime.for_ranges(queries, 1 + (1 << 18) / (k + 1), [&](Offset begin, Offset end, int) {
    for (Offset i = begin; i < end; ++i) {
      std::copy_n(&indices[i * k], copy.k, &copy.indices[i * copy.k]);
      std::copy_n(&squared[i * k], copy.k, &copy.squared[i * copy.k]);
    }
  });
  return copy;
}

void NearestLists::offer(Index query, Index point, double distance, int) {
  if (distance > reach(query)) return;
  Index* const ids = &indices[Offset(query) * k];
  double* const distances = &squared[Offset(query) * k];
  const std::lock_guard lock(locks_[query]);
  Index slot = 0;
  if (k > 32) {
    slot = Index(std::lower_bound(distances, distances + k, distance) - distances);
  } else {
    for (Index s = 0; s < k; ++s) slot += distances[s] < distance;
  }
  while (slot < k && distances[slot] == distance && ids[slot] < point) ++slot;
  if (slot == k || ids[slot] == point) return;
  // reach() reads the last distance without the lock.
  double last = slot == k - 1 ? distance : distances[k - 2];
  __atomic_store(&distances[k - 1], &last, __ATOMIC_RELAXED);
  if (slot < k - 1) {
    std::copy_backward(distances + slot, distances + k - 2, distances + k - 1);
    distances[slot] = distance;
  }
  std::copy_backward(ids + slot, ids + k - 1, ids + k);
  ids[slot] = point;
}

}  // namespace graphreg
