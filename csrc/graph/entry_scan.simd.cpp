#include "graph/entry_scan.hpp"

#include "base/lanes.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

using Bits = std::uint64_t;

constexpr Offset kChunk = 1024;
constexpr int kRun = 16;

// Writes the row of each of `count` entries from `base` on, and up to kRun more. Starts looking at
// `row`, and returns the last.
Index list_rows(const Offset* offsets, Index row, Offset base, Offset count, Index* rows) {
  for (Offset k = 0;; ++row) {
    const Offset end = offsets[row + 1] - base < count ? offsets[row + 1] - base : count;
    do {
      Lanes<Index, kRun>::all(row).store(rows + k);
    } while ((k += kRun) < end);
    if ((k = end) == count) return row;
  }
}

// Unlike mix_bits, it needs no product of 128 bits, which vector registers lack.
inline Bits hash(Bits pair, Bits weight) {
  Bits bits = pair * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) + weight;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace

// The loops run over entries, not rows, so that they vectorise however short the rows are.
EntryScan scan_entries(Index n, const Offset* offsets, const Index* columns, const double* weights,
                       Index first, Index last) {
  constexpr Bits kLargestFinite = 0x7fefffffffffffff;
  Bits sum = 0;
  unsigned odd = 0, loops = 0, unsorted = 0;
  Index rows[kChunk + kRun], row = first;
  for (Offset base = offsets[first]; base < offsets[last]; base += kChunk) {
    const Offset count = offsets[last] - base < kChunk ? offsets[last] - base : kChunk;
    row = list_rows(offsets, row, base, count, rows);
    const Index* const to = columns + base;
    for (Offset k = 0; k < count; ++k) {
      const Index i = rows[k], j = to[k];
      Bits weight;
      __builtin_memcpy(&weight, weights + base + k, sizeof weight);
      odd |= (unsigned(j) >= unsigned(n)) | (weight - 1 >= kLargestFinite);
      loops |= i == j;
      const Bits mark = hash(Bits(unsigned(i < j ? i : j)) << 32 | unsigned(i < j ? j : i), weight);
      sum += ((mark ^ -Bits(j < i)) + Bits(j < i)) & -Bits(i != j);  // mark, -mark or 0
    }
    if (base > offsets[rows[0]]) unsorted |= to[0] <= to[-1];
    for (Offset k = 1; k < count; ++k) unsorted |= (rows[k] == rows[k - 1]) & (to[k] <= to[k - 1]);
  }
  return {sum, odd != 0, loops != 0, unsorted == 0};
}

}  // namespace graphreg::GRAPHREG_ISA
