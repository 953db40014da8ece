#pragma once

#include <mutex>

#include "linalg/cholesky.hpp"
#include "linalg/hierarchy.hpp"

namespace graphreg {

enum class Method { kAuto, kCholesky, kCg };

struct WeightRange {
  WeightRange(const CsrView& graph, Runtime& runtime);

  bool is_even() const { return heaviest <= 1e3 * lightest; }

  double lightest, heaviest;
  double volume;  // the sum of the degrees
};

// All that solves on one weighted graph can share, each piece built when first needed. Several
// threads may use it at once. It borrows the pattern and the weights separately, so weights that
// change on a fixed pattern need no new graph.
class Setup {
 public:
  // `unit` is the size of a large weight, by which single precision is scaled.
  Setup(const CsrView& graph, double unit, Runtime& runtime, bool may_be_expander = false);

  const CsrView& graph() const { return graph_; }
  // Resolves kAuto to whichever is expected to be cheaper.
  Method choose(Method requested) const;
  std::unique_ptr<Corrector> corrector(Method method, const double* anchors, Runtime& runtime);
  // Call this after changing the borrowed weights. What depends on the pattern alone is kept.
  void forget_weights() {
    const std::lock_guard held(lock_);
    hierarchy_.reset();
    last_factor_.reset();
  }

  // The same for weights that changed little: the coarse levels stay as they are. No corrector made
  // before may still be in use.
  void adjust_weights(Runtime& runtime);

 private:
  template <class T, class Fits, class Build>
  std::shared_ptr<const T> reuse(std::shared_ptr<const T>& slot, const Fits& fits,
                                 const Build& build);

  CsrView graph_;
  double unit_;
  bool may_be_expander_;
  FillBound fill_;
  std::mutex lock_;
  std::shared_ptr<const Hierarchy> hierarchy_;
  std::shared_ptr<const EliminationOrder> order_;
  std::shared_ptr<const Cholesky> last_factor_;
};

}  // namespace graphreg
