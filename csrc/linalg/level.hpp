#pragma once

#include "linalg/cycle_kernels.hpp"
#include "linalg/level_graph.hpp"

namespace graphreg {

// A graph in single precision, renumbered and cut into slices for the kernels. Each thread sweeps
// one part, and uses old values from the others of its phase.
//
// A level's vectors go on past its slices: first comes the zero row, and then two spare rows for
// each part of the finer level. They spare the parts from ever adding to the same row.
struct Level {
  // `order` lists the graph's rows with the members of each aggregate together. The finer level
  // may have up to `finer_parts` parts.
  Level(const LevelGraph& graph, const Buffer<Index>& order, Offset finer_parts, Runtime& runtime,
        bool in_phases = false);
  // Takes the weights of a graph with the same pattern.
  void fill(const LevelGraph& graph, Runtime& runtime);
  // Sets `parents` and `shared_parents`.
  void link(const Buffer<Index>& aggregate_of, const Buffer<Index>& order, const Level& coarse,
            Runtime& runtime);

  // Two Gauss-Seidel sweeps on z. The copy that other parts read must be current.
  void smooth(const CycleKernels& kernels, const LevelView& view, const CgVectors& vectors,
              Runtime& runtime) const;
  // The steps of the slice that holds row i.
  std::span<const EdgeStep> steps_of(Index i) const {
    const Slice& slice = slices[i / kSliceRows];
    return {&steps[slice.start], std::size_t(slice.length)};
  }
  // What a sweep divides row i by, less its anchor. It over-relaxes by a tenth.
  float relaxed_degree(Index i) const { return degrees[i] / 1.1f + damping[i]; }

  // Stands in for an aggregate that began in an earlier part.
  Index stand_in(Offset finer_part) const { return size + 16 * Index(finer_part + 1); }
  // The parent of rows that have none.
  Index sink(Offset finer_part) const { return stand_in(finer_part) + 1; }

  Index n;     // the graph's rows; the rest, which fill the last slice, have no edges
  Index size;  // the rows in all slices
  Index stride;
  Offset entries;
  Parts parts;
  Buffer<Index> source_of;    // the graph's row, for each of the first n
  Buffer<Index> position_of;  // the other way round
  Buffer<Slice> slices;
  Buffer<EdgeStep> steps;
  Buffer<float> degrees;
  Buffer<float> damping;  // what sweeps add to the diagonal; see kDamping

  Buffer<Index> parents;
  std::vector<Index> shared_parents;  // what each part's stand-in stands for
};

}  // namespace graphreg
