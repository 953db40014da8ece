#pragma once

#include <memory>

#include "linalg/block.hpp"
#include "linalg/hierarchy.hpp"

namespace graphreg {

// Flexible conjugate gradients on all columns of a block at once, in single precision. The
// preconditioner is a K-cycle: a Gauss-Seidel sweep, one or two steps of this same method on the
// next level, and a sweep back.
//
// Anchors enter only through the diagonals. A row that its anchor dominates is left out of the
// coarser levels, where its edges then count as anchors of its neighbours.
class MultilevelCg {
 public:
  struct Step {
    PerColumn energy_gained, residual_squared, largest_change, largest_x;
  };

  MultilevelCg(std::shared_ptr<const Hierarchy> hierarchy, const double* anchors, Runtime& runtime);

  // Starts from x = 0 on a right-hand side in the hierarchy's unit. The steps overwrite it.
  void start(float* right_side, int width);
  Step step(Runtime& runtime) { return step_on(0, runtime); }
  const float* solution() const { return stages_[0].vectors.x; }
  double unit() const { return hierarchy_->unit; }

 private:
  struct Stage {
    Buffer<float> excess, inverse_diagonal;
    Buffer<bool> coarsened;
    LevelView view;
    int steps_per_visit = 1;

    Buffer<float> workspace;
    CgVectors vectors;
    std::vector<Tally> tallies;
    bool first_step = true;
    PerColumn curvature;  // p.Ap of the last step
  };

  bool add_stage(Buffer<float> excess, Runtime& runtime);
  Buffer<float> coarse_excess(Runtime& runtime) const;
  Step step_on(std::size_t depth, Runtime& runtime);
  void precondition(std::size_t depth, Runtime& runtime);

  std::shared_ptr<const Hierarchy> hierarchy_;
  std::vector<Stage> stages_;
  int width_ = 0;
  const Kernels* kernels_ = nullptr;
};

}  // namespace graphreg
