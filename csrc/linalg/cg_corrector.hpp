#pragma once

#include "linalg/corrector.hpp"
#include "linalg/multilevel.hpp"

namespace graphreg {

// Runs multilevel CG until the goal looks met or single precision has given all it can.
class CgCorrector final : public Corrector {
 public:
  explicit CgCorrector(MultilevelCg cg) { solvers_.push_back(std::move(cg)); }

  Correction correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                     Runtime& runtime) override;

 private:
  std::vector<MultilevelCg> solvers_;  // one for each group of columns
};

}  // namespace graphreg
