#pragma once

#include "spectral/elimination.hpp"
#include "spectral/operator.hpp"

namespace graphreg {

// The inverse of an Operator with one row held at 0, as accurate in the small rows of a solution as
// in the large. The solver's errors are relative to the largest, so it gets only the well tied bulk
// of the graph. The other rows are eliminated.
class GroundedInverse {
 public:
  // Eliminating the bulk too may cost far more, but it copes with faint ties between large pieces.
  enum class Bulk { kSolved, kEliminated };

  struct Plan {
    Index ground;
    EliminationPlan elimination;
    double bytes;
  };

  // Whether a tie that matters is so faint that its share of a degree loses digits.
  static bool underflows(const Operator& a, Runtime& runtime) {
    return a.hangs_by(Operator::kNearUnderflow, runtime);
  }

  // The ground is the best tied of `candidates`. Nothing if `a` underflows, or if solving for
  // `columns` columns would take longer than about `budget` nanoseconds.
  static std::optional<Plan> plan(const Operator& a, const std::vector<Index>& candidates,
                                  Offset columns, Bulk bulk, double budget,
                                  EliminationPlanner& planner, Runtime& runtime);

  // The plan must outlive this.
  GroundedInverse(const Operator& a, const Plan& plan, const SolveOptions& options,
                  Runtime& runtime);

  // False if a degree underflowed, or a solve has failed.
  bool is_usable() const { return is_finite_ && (!bulk_inverse_ || bulk_inverse_->converged); }
  bool used_cg() const { return bulk_inverse_ && bulk_inverse_->used_cg(); }
  int iterations() const { return bulk_inverse_ ? bulk_inverse_->most_iterations : 0; }

  // A solve in place, in two halves. Between them x holds the Elimination's rises, in which the
  // level of a faintly tied cluster is one entry and cannot drown the differences inside it.
  void begin_solve(DenseOut x, double tol, Runtime& runtime);
  void end_solve(DenseOut x, Runtime& runtime) const;

 private:
  const Operator& a_;
  Index ground_;
  std::vector<Index> kept_;
  Elimination<double> elimination_;
  bool is_finite_;
  Csr bulk_graph_;
  std::optional<Operator> bulk_;
  std::optional<Inverse> bulk_inverse_;
};

}  // namespace graphreg
