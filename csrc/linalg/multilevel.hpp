#pragma once

#include <memory>

#include "linalg/block.hpp"
#include "linalg/hierarchy.hpp"

namespace graphreg {

// Flexible conjugate gradients on all columns of a block at once, in single precision. The
// preconditioner is a K-cycle: a correction from the next level, which is one cycle or two steps of
// this same method there, and then two Gauss-Seidel sweeps. That is not symmetric, but converges as
// fast as a sweep on either side, and spares the pass over the edges that would find the residual
// between them.
//
// Anchors enter only through the diagonals. A row that its anchor dominates is left out of the
// coarser levels, where its edges then count as anchors of its neighbours.
class MultilevelCg {
 public:
  struct Step {
    PerColumn energy_gained, residual_squared, largest_change, largest_x;
  };

  MultilevelCg(std::shared_ptr<const Hierarchy> hierarchy, const double* anchors, Runtime& runtime);

  // What each level may cost in a cycle, against the one above. The light cycle is the default.
  static constexpr double kLightCycle = 0.55, kThoroughCycle = 0.85;
  void plan_cycle(double cost_decay);

  // Another solver of the same system, with its own vectors. It must not outlive this one.
  MultilevelCg twin() const;

  // Starts from x = 0 on some columns of b / b_unit, where b is a block `pitch` columns wide.
  void start(const double* b, int pitch, const PerColumn& b_unit, Range columns, Runtime& runtime);
  // Fills in its own columns of `step`.
  void step(Step& step, Runtime& runtime);
  // Adds x_unit times the solution so far, which is for weights in the hierarchy's unit.
  void add_solution(const PerColumn& x_unit, Block& x, Runtime& runtime) const;
  const Hierarchy& hierarchy() const { return *hierarchy_; }

 private:
  // A level with these anchors.
  struct Stage {
    const Level* level;
    Buffer<float> excess, inverse_diagonal;  // a twin has these three only through `view`
    Buffer<Index> parents;                   // the level's, but the sink for rows that are left out
    LevelView view;
    bool takes_two_steps = false;

    Buffer<float> workspace;
    CgVectors vectors;
    std::vector<Tally> tallies;
    bool first_step = true;
    PerColumn curvature;  // p.Ap of the last step
  };
  // p = z - beta p and x += alpha p.
  struct Move {
    float alpha[kMaxWidth], beta[kMaxWidth];
    PerColumn energy_gained;
    bool first;
  };

  MultilevelCg() = default;

  bool add_stage(Buffer<float> excess, Runtime& runtime);
  Buffer<float> coarse_excess(Runtime& runtime) const;
  void allocate(int width);
  Move find_move(std::size_t depth, Runtime& runtime);
  void advance(Stage& stage, const Move& move, Runtime& runtime);
  void precondition(std::size_t depth, Runtime& runtime);
  float* solve_coarser(std::size_t depth, Runtime& runtime);
  float* row(float* vector, Offset i) const { return vector + i * width_; }

  std::shared_ptr<const Hierarchy> hierarchy_;
  std::vector<Stage> stages_;
  Range columns_{};
  int width_ = 0;  // of the vectors
  const CycleKernels* kernels_ = nullptr;
};

}  // namespace graphreg
