#include "pnorm/spanning_tree.hpp"

#include <array>
#include <bit>

namespace graphreg::pnorm {
namespace {

// A priority queue of rows: one stack for each depth, and a bit for each stack that is in use.
class DepthQueue {
 public:
  static constexpr Index kEmpty = -1;

  void push(Index row, int depth) {
    const bool in_use = used_[depth / 64] >> depth % 64 & 1;
    nodes_.push_back({row, in_use ? tops_[depth] : -1});
    tops_[depth] = Offset(nodes_.size()) - 1;
    used_[depth / 64] |= std::uint64_t(1) << depth % 64;
  }

  Index pop() {
    const auto word = std::ranges::find_if(used_, [](std::uint64_t bits) { return bits != 0; });
    if (word == used_.end()) return kEmpty;
    Offset& top = tops_[64 * (word - used_.begin()) + std::countr_zero(*word)];
    const Node node = nodes_[top];
    if ((top = node.below) < 0) *word &= *word - 1;
    return node.row;
  }

 private:
  struct Node {
    Index row;
    Offset below;
  };
  std::vector<Node> nodes_;
  std::array<Offset, kMaxDepth + 1> tops_;
  std::array<std::uint64_t, kMaxDepth / 64 + 1> used_{};
};

}  // namespace

SpanningTree::SpanningTree(const Network& network, const Depth* depths, Runtime& runtime)
    : n_(network.n) {
  grow(network, depths, runtime);
  // The deepest edge on each row's path to a held or pinned row, as the linear solver sees it.
  Buffer<Depth> tie(n_, 0);
  for (const auto [row, parent, depth] : branches) {
    const int floating_depth =
        tie[parent] > kDampedDepth ? kTrustedDepth : tie[parent] - kRigidContrast - 1;
    if (depth <= floating_depth) {
      // Two pinned rows must never be merged, or nothing would settle the edges between them.
      merged_depth_ = std::min(merged_depth_, floating_depth);
      pinned.push_back(parent);
      tie[parent] = 0;
    }
    contrast = std::max(contrast, tie[parent] - depth);
    tie[row] = std::min<Depth>(std::max(tie[parent], depth), kFloorDepth);
    resolved_ &= depth <= kTrustedDepth;
  }
  resolved_ &= pinned.empty();
}

// Prim's algorithm.
void SpanningTree::grow(const Network& network, const Depth* depths, Runtime& runtime) {
  constexpr Depth kInTree = -1;
  Buffer<Depth> best(n_);
  Buffer<Index> parents(n_);
  DepthQueue queue;
  const auto offer_neighbors = [&](Index row) {
    for (Offset e = network.offsets[row], end = network.offsets[row + 1]; e < end; ++e) {
      const Index other = network.columns[e];
      if (depths[e] >= best[other]) continue;
      best[other] = depths[e];
      parents[other] = row;
      queue.push(other, depths[e]);
      __builtin_prefetch(&depths[network.offsets[other]]);
      __builtin_prefetch(&network.columns[network.offsets[other]]);
    }
  };
  for (Index i = 0; i < n_; ++i) best[i] = network.held[i] ? kInTree : kMaxDepth + 1;
  for (Index i = 0; i < n_; ++i) {
    if (network.held[i]) offer_neighbors(i);
  }
  branches.reserve(n_);
  for (Index row; (row = queue.pop()) != DepthQueue::kEmpty;) {
    if (best[row] == kInTree) continue;
    branches.push_back({row, parents[row], std::exchange(best[row], kInTree)});
    offer_neighbors(row);
    if (branches.size() % 4096 == 0) runtime.poll();
  }
}

Index SpanningTree::group(Buffer<Index>& group_of) const {
  // Each group is first named by its top row, and then numbered in row order to keep locality.
  Buffer<Index> top(n_, n_), numbers(Offset(n_) + 1);
  int merged_depth = kMaxDepth;
  for (const Branch& branch : branches) merged_depth = std::min<int>(merged_depth, branch.depth);
  merged_depth = std::max(merged_depth, merged_depth_);
  for (const auto [row, parent, depth] : branches) {
    top[row] = depth <= merged_depth ? top[parent] : row;
  }
  Index count = 0;
  for (Index i = 0; i < n_; ++i) {
    if (top[i] == i) numbers[i] = count++;
  }
  numbers[n_] = count;
  group_of = Buffer<Index>(n_);
  for (Index i = 0; i < n_; ++i) group_of[i] = numbers[top[i]];
  return count + 1;
}

}  // namespace graphreg::pnorm
