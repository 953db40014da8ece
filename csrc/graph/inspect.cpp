#include "graph/inspect.hpp"

#include <atomic>
#include <bit>
#include <vector>

#include "base/random.hpp"
#include "graph/invalid_edge.hpp"

namespace graphreg {
namespace {

// The entries (i, j) and (j, i) of equal weight have opposite fingerprints, so those of a symmetric
// matrix sum to zero. That spares a transpose; any other matrix does so with a chance of 2^-64.
std::uint64_t fingerprint(Index i, Index j, double weight) {
  const std::uint64_t pair = std::uint64_t(std::min(i, j)) << 32 | std::uint32_t(std::max(i, j));
  const std::uint64_t hash =
      mix_bits(mix_bits(mix_bits(pair) + std::bit_cast<std::uint64_t>(weight)));
  return hash * std::uint64_t((i < j) - (j < i));
}

// `seen` has a bit per vertex, all clear before and after.
bool has_repeats(const Index* begin, const Index* end, std::vector<std::uint64_t>& seen) {
  std::uint64_t repeats = 0;
  for (const Index* j = begin; j != end; ++j) {
    const std::uint64_t bit = std::uint64_t(1) << (*j & 63);
    repeats |= seen[*j >> 6] & bit;
    seen[*j >> 6] |= bit;
  }
  for (const Index* j = begin; j != end; ++j) seen[*j >> 6] = 0;
  return repeats != 0;
}

}  // namespace

void check_offsets(const CsrView& rows, Offset stored, Runtime& runtime) {
  if (rows.offsets[0] != 0 || rows.offsets[rows.n] > stored) {
    throw std::invalid_argument(message("indptr runs from ", rows.offsets[0], " to ",
                                        rows.offsets[rows.n], " over ", stored,
                                        " stored entries: the matrix is corrupt; rebuild it"));
  }
  runtime.for_each(rows.n, [&](Offset i) {
    if (rows.offsets[i] > rows.offsets[i + 1]) {
      throw std::invalid_argument(
          message("indptr decreases after row ", i, ": the matrix is corrupt; rebuild it"));
    }
  });
}

bool inspect_rows(const CsrView& rows, Offset stored, Runtime& runtime) {
  check_offsets(rows, stored, runtime);
  std::atomic<std::uint64_t> total = 0;
  std::atomic<bool> clean = true;
  std::vector<std::vector<std::uint64_t>> seen(runtime.threads());
  runtime.for_ranges(rows.n, rows.grain(), [&](Offset first, Offset last, int thread) {
    std::uint64_t sum = 0;
    for (Index i = Index(first); i < last; ++i) {
      const Offset begin = rows.offsets[i], end = rows.offsets[i + 1];
      bool sorted = true;
      Index previous = -1;
      for (Offset e = begin; e < end; ++e) {
        const Index j = rows.columns[e];
        const double weight = rows.weights[e];
        if (!is_vertex(j, rows.n) || !is_valid_weight(weight) || weight == 0) [[unlikely]] {
          check_edge(i, j, weight, rows.n);
          if (i != j) clean = false;
        }
        sum += fingerprint(i, j, weight);
        sorted &= previous < j;
        previous = j;
      }
      if (sorted) continue;
      seen[thread].resize(rows.n / 64 + 1);
      if (has_repeats(rows.columns + begin, rows.columns + end, seen[thread])) clean = false;
    }
    total += sum;
  });
  return clean && total == 0;
}

}  // namespace graphreg
