#pragma once

#include <vector>

#include "graph/csr.hpp"
#include "linalg/kernels.hpp"
#include "pnorm/edge_kernels.hpp"

namespace graphreg::pnorm {

inline const EdgeKernels& kernels() { return GRAPHREG_DISPATCH(edge_kernels)(); }

using Voltages = Buffer<double>;

Voltages copy_of(const Voltages& x, Runtime& runtime);

// Some adjacent rows, with their edges gathered for the kernels.
struct Piece {
  Range rows;
  Offset first;  // the entry at which the run starts
  EdgeRun run;
  double* scratch;  // room for one number per edge
};

// Edges that obey the law of edge_kernels.hpp, between rows that are free or held. Each edge is
// stored in both its rows. The drop from row i along entry e is x[i] - x[column] + bias.
class Network {
 public:
  // Borrows the graph's columns. Its weights are the graph's to the given power, and at most 1.
  Network(const CsrView& graph, double weight_power, Buffer<bool> held_rows, Runtime& runtime);
  // The network in which each group of rows moves as one, from voltages x. The last group is held.
  // Edges inside a group are dropped, parallel ones are kept, and each row is sorted by column.
  // Parts that meet only at the held group are each scaled to the same steepest slope. Those
  // that are flat to within `tolerance` are held, and lose their edges.
  Network(const Network& fine, const Voltages& x, const Buffer<Index>& group_of, Index groups,
          const Law& law, double tolerance, Runtime& runtime);

  bool is_contracted() const { return biases_.size() > 0; }
  Offset entries() const { return offsets[n]; }
  CsrView with_weights(const double* weights) const {
    return {n, offsets.data(), columns, weights};
  }
  double drop(const Voltages& x, Index row, Offset entry) const {
    return x[row] - x[columns[entry]] + (is_contracted() ? biases_[entry] : 0);
  }

  // Whether edges between two held rows, on which no voltage depends, are to be seen.
  enum class Edges { kMovable, kAll };

  // Returns body(piece) for all pieces in order, computed in parallel.
  template <class Body>
  auto map_pieces(const Voltages& x, Edges edges, Runtime& runtime, const Body& body) const {
    std::vector<decltype(body(Piece{}))> results(piece_starts_.size() - 1);
    runtime.for_tasks(Offset(results.size()), [&](Offset k, int thread) {
      results[k] = body(gather(x, {piece_starts_[k], piece_starts_[k + 1]}, edges, thread));
    });
    return results;
  }
  // The result lasts until the thread gathers again. `rows` is one piece, or part of one.
  Piece gather(const Voltages& x, Range rows, Edges edges, int thread) const;

  Index n;
  Buffer<bool> held;
  Buffer<Offset> offsets;
  const Index* columns;
  Buffer<double> log_weights;
  double log_weight_unit = 0;  // what was taken off them

 private:
  void cut_into_pieces(int threads);

  Buffer<Index> own_columns_;
  Buffer<double> biases_;
  std::vector<Index> piece_starts_;
  mutable std::vector<Buffer<double>> workspaces_;
};

}  // namespace graphreg::pnorm
