#pragma once

#include "graph/assemble.hpp"
#include "graph/ordering.hpp"

namespace graphreg {

// An immutable undirected graph with positive weights, stored in a cache-friendly numbering.
// "Vertex" is the caller's number and "position" the stored one.
class Graph {
 public:
  // From rows known to be symmetric and free of zeros and repeats, as assemble_* return them.
  Graph(const CsrView& symmetric, Runtime& runtime, bool may_have_loops = true);

  // From untrusted rows, whose arrays hold `stored` entries.
  static Graph from_rows(const CsrView& rows, Offset stored, const MatrixRules& rules,
                         Runtime& runtime);
  static Graph from_entries(const Entries& entries, const MatrixRules& rules, Runtime& runtime);
  // From a row-major n x n matrix of double, float or std::uint8_t.
  template <class T>
  static Graph from_dense(Index n, const T* matrix, const MatrixRules& rules, Runtime& runtime);

  Index n_vertices() const { return Index(ordering_.position_of.size()); }
  Offset n_edges() const { return csr_.columns.size() / 2; }
  Index vertex_at(Index position) const { return ordering_.vertex_at[position]; }
  Index position_of(Index vertex) const { return ordering_.position_of[vertex]; }

  Index n_components() const { return Index(ordering_.component_starts.size() - 1); }
  Index component_start(Index component) const { return ordering_.component_starts[component]; }
  Index component_at(Index position) const;
  // A connected graph in its own right, whose row i is position component_start(c) + i.
  CsrView component(Index c) const;

  // These three are in the caller's numbering. The adjacency's rows are sorted.
  Csr adjacency(Runtime& runtime) const;
  Buffer<double> degrees(Runtime& runtime) const;
  Buffer<Index> component_ids() const;

 private:
  Ordering ordering_;
  Csr csr_;
};

}  // namespace graphreg
