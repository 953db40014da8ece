#include "neighbors/kd_tree.hpp"

#include <array>
#include <cmath>

#include "base/random.hpp"

namespace graphreg {
namespace {

template <int kWidth>
struct Record {
  std::array<double, kWidth> x;
  Offset id;
};

// Moves the records that pass to the front. It swaps always, as a branch would be a coin toss.
template <class Item, class Test>
Item* move_to_front(Item* begin, Item* end, const Test& passes) {
  for (Item* next = begin; next != end; ++next) {
    const bool passed = passes(*next);
    std::swap(*next, *begin);
    begin += passed;
  }
  return begin;
}

// Like std::nth_element along `axis`, in a third of its time.
template <class Item>
void split_at(Item* begin, Item* middle, Item* end, int axis, Random& random) {
  while (begin < middle && middle < end) {
    const Offset count = end - begin;
    const auto draw = [&] { return begin[random.below(count)].x[axis]; };
    double pivot = draw();
    if (count > 1024) {
      // Aiming a little past the middle leaves it near one end of a short remainder.
      std::array<double, 127> sample;
      std::generate(sample.begin(), sample.end(), draw);
      const Offset rank = (middle - begin) * 127 / count;
      const auto chosen = sample.begin() + (rank < 63 ? rank + 3 : rank - 3);
      std::nth_element(sample.begin(), chosen, sample.end());
      pivot = *chosen;
    } else if (count > 8) {
      const double a = draw(), b = draw();
      pivot = std::max(std::min(a, b), std::min(std::max(a, b), pivot));
    }
    Item* cut = move_to_front(begin, end, [=](const Item& item) { return item.x[axis] < pivot; });
    if (cut == begin) {
      cut = move_to_front(begin, end, [=](const Item& item) { return !(item.x[axis] > pivot); });
      if (middle <= cut) return;
    }
    (cut <= middle ? begin : end) = cut;
  }
}

// One query's walk through the tree on behalf of a collector.
struct Walk {
  const KdView& tree;
  Collector& collector;
  const std::vector<Index>& node_groups;  // empty if the collector has no groups
  bool skip_same_id;
  int thread;
  Index query;
  std::array<double, kMaxTreeDimension> x = {};
  double reach = collector.reach(query);

  double to_box(const KdNode& node) const {
    const double* const box = tree.boxes + Offset(node.id) * 2 * tree.dimension;
    double sum = 0;
    for (int j = 0; j < tree.dimension; ++j) {
      const double gap = x[j] - std::min(std::max(x[j], box[2 * j]), box[2 * j + 1]);
      sum += gap * gap;
    }
    return sum;
  }

  void visit(const KdNode& node) {
    if (!node_groups.empty() && node_groups[node.id] == collector.groups()[query]) return;
    if (node.is_leaf()) return scan(node.begin);
    const KdNode children[2] = {node.left(), node.right()};
    const double gaps[2] = {to_box(children[0]), to_box(children[1])};
    const int first = gaps[1] < gaps[0];
    if (gaps[first] <= reach) visit(children[first]);
    if (gaps[1 - first] <= reach) visit(children[1 - first]);
  }

  void scan(Offset leaf) {
    double squared[kLeafSize] = {};
    for (int j = 0; j < tree.dimension; ++j) {
      const double* const along = tree.coordinates + (leaf * tree.dimension + j) * kLeafSize;
      for (int i = 0; i < kLeafSize; ++i) squared[i] += (x[j] - along[i]) * (x[j] - along[i]);
    }
    for (int i = 0; i < kLeafSize; ++i) {
      const Index point = tree.ids[leaf * kLeafSize + i];
      if (!(squared[i] <= reach) || (skip_same_id && point == query)) continue;
      collector.offer(query, point, squared[i], thread);
    }
    reach = collector.reach(query);
  }
};

Index label_nodes(const KdView& tree, const KdNode& node, const Index* groups,
                  std::vector<Index>& labels) {
  if (node.is_leaf()) {
    const Index* const ids = tree.ids + Offset(node.begin) * kLeafSize;
    return labels[node.id] = common_group(groups, ids, kLeafSize);
  }
  const Index left = label_nodes(tree, node.left(), groups, labels);
  const Index right = label_nodes(tree, node.right(), groups, labels);
  return labels[node.id] = left == right ? left : kMixed;
}

}  // namespace

KdTree::KdTree(const Points& points, Runtime& runtime)
    : dimension_(points.dimension()),
      leaves_((points.size() - 1) / kLeafSize + 1),
      boxes_(Offset(leaves_) * 4 * dimension_),
      coordinates_(Offset(leaves_) * kLeafSize * dimension_),
      ids_(Offset(leaves_) * kLeafSize) {
  if (dimension_ <= 3) {
    build<3>(points, runtime);
  } else {
    build<kMaxTreeDimension>(points, runtime);
  }
}

template <int kWidth>
void KdTree::build(const Points& points, Runtime& runtime) {
  const Offset n = points.size();
  Buffer<Record<kWidth>> records(n);
  runtime.for_each(n, [&](Offset i) {
    records[i] = {{}, i};
    points.load(Index(i), records[i].x.data());
  });

  // Finds a node's box, and then stores its points or divides them between its children.
  const auto settle = [&](const KdNode& node) {
    Record<kWidth>* const begin = &records[Offset(node.begin) * kLeafSize];
    Record<kWidth>* const end = &records[std::min(n, Offset(node.end) * kLeafSize)];
    auto low = begin->x, high = low;
    for (const auto* record = begin; record != end; ++record) {
      for (int j = 0; j < kWidth; ++j) {
        low[j] = std::min(low[j], record->x[j]);
        high[j] = std::max(high[j], record->x[j]);
      }
    }
    int widest = 0;
    for (int j = 0; j < dimension_; ++j) {
      boxes_[(Offset(node.id) * dimension_ + j) * 2] = low[j];
      boxes_[(Offset(node.id) * dimension_ + j) * 2 + 1] = high[j];
      widest = high[j] - low[j] > high[widest] - low[widest] ? j : widest;
    }
    if (!node.is_leaf()) {
      Random random(node.id);
      return split_at(begin, &records[Offset(node.middle()) * kLeafSize], end, widest, random);
    }
    for (int i = 0; i < kLeafSize; ++i) {
      const bool real = i < end - begin;
      ids_[Offset(node.begin) * kLeafSize + i] = real ? Index(begin[i].id) : -1;
      for (int j = 0; j < dimension_; ++j) {
        coordinates_[(Offset(node.begin) * dimension_ + j) * kLeafSize + i] =
            real ? begin[i].x[j] : NAN;
      }
    }
  };
  const auto settle_subtree = [&](const auto& self, const KdNode& node) -> void {
    settle(node);
    if (node.is_leaf()) return;
    self(self, node.left());
    self(self, node.right());
  };

  // Level by level until a subtree fits the cache, and then a subtree at a time.
  std::vector<KdNode> level = {{0, 0, leaves_}};
  while (level[0].end - level[0].begin > 512) {
    runtime.for_tasks(Offset(level.size()), [&](Offset i, int) { settle(level[i]); });
    std::vector<KdNode> next;
    for (const KdNode& node : level) next.insert(next.end(), {node.left(), node.right()});
    level = std::move(next);
  }
  runtime.for_tasks(Offset(level.size()),
                    [&](Offset i, int) { settle_subtree(settle_subtree, level[i]); });
}

void KdTree::search(const Points* queries, Collector& collector, Runtime& runtime) const {
  const KdView tree = view();
  std::vector<Index> node_groups(collector.groups() ? 2 * leaves_ : 0);
  if (collector.groups()) label_nodes(tree, {0, 0, leaves_}, collector.groups(), node_groups);
  const Offset count = queries ? queries->size() : ids_.size();
  runtime.for_ranges(count, 64, [&](Offset begin, Offset end, int thread) {
    for (Offset p = begin; p < end && (queries || ids_[p] >= 0); ++p) {
      Walk walk{tree, collector, node_groups, !queries, thread, queries ? Index(p) : ids_[p]};
      if (walk.reach < 0) continue;
      if (queries) queries->load(walk.query, walk.x.data());
      for (int j = 0; !queries && j < dimension_; ++j) {
        walk.x[j] = coordinates_[(p / kLeafSize * dimension_ + j) * kLeafSize + p % kLeafSize];
      }
      walk.visit({0, 0, leaves_});
    }
    runtime.report(kSearchStage, double(end) / double(count));
  });
}

Recall KdTree::fill(const Points* queries, NearestLists& lists, Runtime& runtime) const {
  // A tree of the queries puts near ones in one leaf, to be searched for together.
  std::optional<KdTree> grouped;
  if (queries) grouped.emplace(*queries, runtime);
  const KdView packets = queries ? grouped->view() : view();
  const Offset grain = 1 + 2048 / (Offset(lists.k) * dimension_);
  runtime.for_ranges(packets.leaves, grain, [&](Offset begin, Offset end, int) {
    Buffer<double> scratch(Offset(lists.k) * 2 * kLeafSize);
    GRAPHREG_DISPATCH(kd_kernels)().nearest({view(), packets, !queries, Index(begin), Index(end),
                                             lists.k, scratch.data(), lists.indices.data(),
                                             lists.squared.data()});
    runtime.report(kSearchStage, double(end) / packets.leaves);
  });
  return {};
}

}  // namespace graphreg
