// The points of one leaf go through the tree together, one to a lane. They share its branches, and
// their lists are kept sorted without any.

#include "neighbors/kd_kernels.hpp"

#include "base/vectors.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

constexpr int kParts = kLeafSize / kDoubleLanes;

struct Packet {
  Doubles part[kParts];
};

// Indices are held as doubles, so that one mask serves both.
struct Slot {
  Packet squared, id;
};

// kFixed is the dimension, or 0 if that is only known at run time.
template <int kFixed>
class PacketSearch {
 public:
  PacketSearch(const KdTask& task, Index leaf)
      : task_(task),
        ids_(task.queries.ids + Offset(leaf) * kLeafSize),
        slots_(reinterpret_cast<Slot*>(task.scratch)),
        last_(slots_[task.k - 1]) {
    const double* const from = task.queries.coordinates + Offset(leaf) * dimension() * kLeafSize;
    for (int j = 0; j < dimension(); ++j) query_[j] = load<Packet>(from + j * kLeafSize);
    Slot empty;
    for (int lane = 0; lane < kLeafSize; ++lane) {
      const int p = lane / kDoubleLanes, l = lane % kDoubleLanes;
      own_.part[p][l] = task.skip_same_id ? ids_[lane] : -1;
      empty.squared.part[p][l] = ids_[lane] < 0 ? -1 : __builtin_inf();
      empty.id.part[p][l] = INT32_MAX;
      if (ids_[lane] < 0) continue;
      for (Index s = 0; s < task.k && s < 32; s += 8) {
        __builtin_prefetch(task.squared + Offset(ids_[lane]) * task.k + s, 1);
        __builtin_prefetch(task.indices + Offset(ids_[lane]) * task.k + s, 1);
      }
    }
    for (Index s = 0; s < task.k; ++s) slots_[s] = empty;
  }

  void run(Index leaf) {
    KdNode node{0, 0, task_.tree.leaves};
    if (task_.skip_same_id) {
      // The way to the packet's own leaf is known, and its siblings come nearest first.
      KdNode siblings[32];
      int depth = 0;
      while (!node.is_leaf()) {
        const bool left = leaf < node.middle();
        siblings[depth++] = left ? node.right() : node.left();
        node = left ? node.left() : node.right();
      }
      scan(leaf);
      while (depth-- > 0) {
        if (wanted(to_box(siblings[depth].id))) visit(siblings[depth]);
      }
    } else {
      visit(node);
    }
    for (int lane = 0; lane < kLeafSize && ids_[lane] >= 0; ++lane) {
      const Offset row = Offset(ids_[lane]) * task_.k;
      const int p = lane / kDoubleLanes, l = lane % kDoubleLanes;
      for (Index s = 0; s < task_.k; ++s) {
        task_.squared[row + s] = slots_[s].squared.part[p][l];
        task_.indices[row + s] = Index(slots_[s].id.part[p][l]);
      }
    }
  }

 private:
  int dimension() const { return kFixed ? kFixed : task_.tree.dimension; }

  // It rounds as to_point does, so it is never above the distance to a point in the box.
  Packet to_box(Index node) const {
    const double* const box = task_.tree.boxes + Offset(node) * 2 * dimension();
    Packet sum = {};
    for (int j = 0; j < dimension(); ++j) {
      for (int p = 0; p < kParts; ++p) {
        const Doubles x = query_[j].part[p];
        const Doubles gap =
            x - lower(higher(x, box[2 * j] - Doubles{}), box[2 * j + 1] - Doubles{});
        sum.part[p] += gap * gap;
      }
    }
    return sum;
  }

  Packet to_point(const double* point) const {
    Packet sum = {};
    for (int j = 0; j < dimension(); ++j) {
      for (int p = 0; p < kParts; ++p) {
        const Doubles gap = query_[j].part[p] - point[j * kLeafSize];
        sum.part[p] += gap * gap;
      }
    }
    return sum;
  }

  bool wanted(const Packet& squared) const {
    DoubleMask any = {};
    for (int p = 0; p < kParts; ++p) any |= squared.part[p] <= last_.squared.part[p];
    return bits_of(any) != 0;
  }

  void visit(KdNode node) {
    if (node.is_leaf()) return scan(node.begin);
    const KdNode children[2] = {node.left(), node.right()};
    const Packet gaps[2] = {to_box(children[0].id), to_box(children[1].id)};
    // The lanes that still have business here vote on which child comes first.
    DoubleMask votes = {};
    for (int p = 0; p < kParts; ++p) {
      const Doubles left = gaps[0].part[p], right = gaps[1].part[p];
      votes += (lower(left, right) <= last_.squared.part[p]) & ((left < right) - (right < left));
    }
    long long for_right = 0;
    for (int l = 0; l < kDoubleLanes; ++l) for_right += votes[l];
    const int first = for_right > 0;
    if (wanted(gaps[first])) visit(children[first]);
    if (wanted(gaps[1 - first])) visit(children[1 - first]);
  }

  void scan(Index leaf) {
    const double* const points = task_.tree.coordinates + Offset(leaf) * dimension() * kLeafSize;
    Packet squared[kLeafSize];
    unsigned promising = 0;
    for (int i = 0; i < kLeafSize; ++i) {
      squared[i] = to_point(points + i);
      promising |= unsigned(wanted(squared[i])) << i;
    }
    for (; promising; promising &= promising - 1) {
      const int i = __builtin_ctz(promising);
      insert(squared[i], double(task_.tree.ids[Offset(leaf) * kLeafSize + i]) - Doubles{});
    }
  }

  void insert(const Packet& distances, Doubles id) {
    Slot* const slots = slots_;
    const Index k = task_.k;
    for (int p = 0; p < kParts; ++p) {
      const Doubles squared = own_.part[p] == id
                                  ? __builtin_inf() - Doubles{}
                                  : lower(distances.part[p], __builtin_inf() - Doubles{});
      // What slot s holds after the insertion, unless its predecessor moves up.
      Doubles held = slots[k - 1].squared.part[p], held_id = slots[k - 1].id.part[p];
      const auto precedes = [&] { return (squared < held) | ((squared == held) & (id < held_id)); };
      Doubles next = lower(squared, held), next_id = precedes() ? id : held_id;
      Index s = k - 1;
      for (; s > 0; --s) {
        held = slots[s - 1].squared.part[p], held_id = slots[s - 1].id.part[p];
        const DoubleMask moves = precedes();
        if (k > 16 && !bits_of(moves)) break;
        slots[s].squared.part[p] = higher(held, next);
        slots[s].id.part[p] = moves ? held_id : next_id;
        next = lower(squared, held), next_id = moves ? id : held_id;
      }
      slots[s].squared.part[p] = next;
      slots[s].id.part[p] = next_id;
    }
  }

  const KdTask& task_;
  const Index* const ids_;
  Slot* const slots_;
  const Slot& last_;
  Packet query_[kFixed ? kFixed : kMaxTreeDimension], own_;
};

template <int kFixed>
void search_leaves(const KdTask& task) {
  for (Index leaf = task.begin; leaf < task.end; ++leaf) PacketSearch<kFixed>(task, leaf).run(leaf);
}

void nearest(const KdTask& task) {
  if (task.tree.dimension == 2) return search_leaves<2>(task);
  if (task.tree.dimension == 3) return search_leaves<3>(task);
  search_leaves<0>(task);
}

}  // namespace

const KdKernels& kd_kernels() {
  static constexpr KdKernels kTable = {nearest};
  return kTable;
}

}  // namespace graphreg::GRAPHREG_ISA
