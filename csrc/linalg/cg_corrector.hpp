#pragma once

#include "linalg/corrector.hpp"
#include "linalg/multilevel.hpp"

namespace graphreg {

// Runs multilevel CG until the goal looks met or single precision has given all it can.
class CgCorrector final : public Corrector {
 public:
  explicit CgCorrector(MultilevelCg cg) : cg_(std::move(cg)) {}

  Correction correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                     Runtime& runtime) override;

 private:
  MultilevelCg cg_;
};

}  // namespace graphreg
