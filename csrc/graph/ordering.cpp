#include "graph/ordering.hpp"

#include <span>

namespace graphreg {
namespace {

// Rows are visited in an order that the hardware cannot guess, but that is known some way ahead.
constexpr Index kLookAhead = 12;

// A front of fewer entries than this for each thread is not worth sharing.
constexpr Offset kEntriesPerThread = 4000;

// Appends the unseen neighbours of front[0] to `out`, and returns the new end. `waiting` rows of
// the front are known, and `out` has room for one more than it gets.
Index* visit(const CsrView& rows, const Index* front, Offset waiting, bool* seen, Index* out) {
  if (waiting > 2 * kLookAhead) {
    __builtin_prefetch(rows.offsets + front[2 * kLookAhead]);
    const Index* const row = rows.columns + rows.offsets[front[kLookAhead]];
    __builtin_prefetch(row);
    __builtin_prefetch(row + 16);
  }
  const Index* const end = rows.columns + rows.offsets[*front + 1];
  for (const Index* entry = rows.columns + rows.offsets[*front]; entry != end; ++entry) {
    // Storing always, and advancing only for a new vertex, avoids an unpredictable branch.
    const Index j = *entry;
    *out = j;
    out += !seen[j];
    seen[j] = true;
  }
  return out;
}

// Expands wide fronts on several threads, to the same order as one thread would give. Each takes a
// stretch of the front and lists the neighbours that it has never met itself. Those lists are much
// shorter than the rows, and one thread strikes out their repeats.
class SharedSearch {
 public:
  SharedSearch(const CsrView& rows, Runtime& runtime)
      : rows_(rows), runtime_(runtime), scouts_(std::min(runtime.threads(), kMostScouts)) {}

  Offset narrowest_front() const {
    if (scouts_.size() == 1) return Offset(rows_.n) + 1;
    return 1 + Offset(scouts_.size()) * kEntriesPerThread * rows_.n / (rows_.entries() + 1);
  }

  // The rows [queue, tail) have been seen, and [head, end) are to be visited.
  Index* expand(const Index* queue, const Index* head, const Index* end, bool* seen, Index* tail) {
    const Offset count = Offset(scouts_.size()), width = end - head;
    runtime_.for_tasks(count, [&](Offset k, int) {
      Scout& scout = scouts_[k];
      if (scout.met.size() == 0) {
        scout = {Buffer<bool>(rows_.n, false), Buffer<Index>(Offset(rows_.n) + 1)};
      }
      for (; queue + scout.told != tail; ++scout.told) scout.met[queue[scout.told]] = true;
      Index* out = scout.found.data();
      for (const Index *row = head + width * k / count, *stop = head + width * (k + 1) / count;
           row != stop; ++row) {
        out = visit(rows_, row, stop - row, scout.met.data(), out);
      }
      scout.found_count = out - scout.found.data();
    });
    for (const Scout& scout : scouts_) {
      for (const Index j : std::span(scout.found.data(), scout.found_count)) {
        *tail = j;
        tail += !std::exchange(seen[j], true);
      }
    }
    return tail;
  }

 private:
  // Each costs a byte a vertex, and adds to the repeats.
  static constexpr int kMostScouts = 8;

  struct alignas(64) Scout {
    Buffer<bool> met;
    Buffer<Index> found;
    Offset found_count = 0;
    Offset told = 0;  // how much of the queue `met` includes
  };

  const CsrView& rows_;
  Runtime& runtime_;
  std::vector<Scout> scouts_;
};

}  // namespace

Ordering breadth_first_ordering(const CsrView& rows, Runtime& runtime) {
  const Index n = rows.n;
  Ordering ordering{Buffer<Index>(Offset(n) + 1), Buffer<Index>(n), {}};
  Index* const queue = ordering.vertex_at.data();
  Buffer<bool> seen(n, false);
  SharedSearch shared(rows, runtime);
  const Offset wide = shared.narrowest_front();
  Index root = 0;
  for (Index *head = queue, *tail = queue; tail < queue + n;) {
    if (head == tail) {
      while (seen[root]) ++root;
      ordering.component_starts.push_back(Index(tail - queue));
      seen[root] = true;
      *tail++ = root;
    }
    if (tail - head >= wide) {
      // The search may be over before the front is, so a very wide one is taken in pieces.
      Index* const end = head + std::min<Offset>(tail - head, 64 * wide);
      tail = shared.expand(queue, std::exchange(head, end), end, seen.data(), tail);
      continue;
    }
    tail = visit(rows, head, tail - head, seen.data(), tail);
    if ((++head - queue) % 65536 == 0) runtime.poll();
  }
  ordering.component_starts.push_back(n);
  runtime.for_each(n, [&](Offset p) { ordering.position_of[queue[p]] = Index(p); });
  return ordering;
}

Csr renumber(const CsrView& rows, bool may_have_loops, const Ordering& ordering, Runtime& runtime) {
  Buffer<Index> lengths(rows.n);
  for_rows(rows, runtime, [&](Index i, int) {
    const Index *begin = rows.columns + rows.offsets[i], *end = rows.columns + rows.offsets[i + 1];
    lengths[i] = Index(end - begin - (may_have_loops ? std::count(begin, end, i) : 0));
  });
  const Index* const vertex_at = ordering.vertex_at.data();
  Csr csr = Csr::with_row_lengths(rows.n, [&](Index p) { return lengths[vertex_at[p]]; }, runtime);

  runtime.for_ranges(rows.n, 4 * rows.grain(), [&](Offset first, Offset last, int) {
    const auto& starts = ordering.component_starts;
    auto next_start = std::upper_bound(starts.begin(), starts.end(), first);
    for (Offset p = first; p < last; ++p) {
      if (p == *next_start) ++next_start;
      if (p + 2 * kLookAhead < last) {
        __builtin_prefetch(rows.offsets + vertex_at[p + 2 * kLookAhead]);
        const Offset ahead = rows.offsets[vertex_at[p + kLookAhead]];
        for (int k : {0, 16}) __builtin_prefetch(rows.columns + ahead + k);
        for (int k : {0, 8, 16}) __builtin_prefetch(rows.weights + ahead + k);
      }
      const Index i = vertex_at[p], start = next_start[-1];
      Offset out = csr.offsets[p];
      for (Offset e = rows.offsets[i], end = rows.offsets[i + 1]; e < end; ++e) {
        if (rows.columns[e] == i) continue;
        csr.columns[out] = ordering.position_of[rows.columns[e]] - start;
        csr.weights[out++] = rows.weights[e];
      }
    }
  });
  return csr;
}

}  // namespace graphreg
