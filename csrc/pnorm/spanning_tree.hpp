#pragma once

#include "pnorm/network.hpp"

namespace graphreg::pnorm {

// The tree of steepest edges, grown from the held rows. A row's path in it is its firmest tie to
// them, so the tree shows which rows a linear solve cannot be trusted with:
// - faint rows, whose ties are too slight beside the steepest edge of all;
// - floating clusters, whose ties are too slight beside their own edges.
struct SpanningTree {
  struct Branch {
    Index row, parent;
    Depth depth;
  };

  // Rows whose ties are deeper than this are faint.
  static constexpr int kTrustedDepth = 48;

  // A cluster floats if its ties are this much deeper than its own edges. No real current could
  // then pull it apart by more than kLinearDrop.
  static constexpr int kRigidContrast = 44;
  // Any cluster of trusted edges floats if its ties are deeper than this. The edges raised to the
  // floor would hold it back, so that it crept for ever.
  static constexpr int kDampedDepth = 66;

  SpanningTree(const Network& network, const Depth* depths, Runtime& runtime);

  // Whether the tree has no faint rows and no floating clusters.
  bool is_resolved() const { return resolved_; }

  // Groups the rows across edges that are well above all those ties. The last group is the held
  // rows'. Returns the number of groups, which is less than the number of rows.
  Index group(Buffer<Index>& group_of) const;

  std::vector<Branch> branches;  // one for each free row, parents first
  std::vector<Index> pinned;     // one row of each floating cluster
  int contrast = 0;              // the most by which any other edge is shallower than its tie

 private:
  void grow(const Network& network, const Depth* depths, Runtime& runtime);

  Index n_;
  bool resolved_ = true;
  int merged_depth_ = kTrustedDepth;
};

}  // namespace graphreg::pnorm
