#pragma once

#include "spectral/density.hpp"

namespace graphreg {

// The lowest eigenpairs of an Operator, in increasing order. The first is the null vector.
class Spectrum {
 public:
  // The most rows for a dense eigendecomposition.
  static constexpr Index kDenseLimit = 8192;

  explicit Spectrum(const Operator& a);

  Index size() const { return Index(values.size()); }
  bool is_complete() const { return size() == a_.n(); }
  const Density& density(Runtime& runtime);
  // Roughly how many eigenvalues are about as small as the second.
  double crowd(const SolveOptions& options, Runtime& runtime);

  // Rough nanoseconds to hold `count` pairs, by the cheaper way and by the dense one.
  double cost(Index count) const;
  double dense_cost() const;
  // The dense way's past kDenseLimit too, where grow() takes it if there is no other.
  double completion_cost() const;

  // Grows to `count` pairs or more, with relative residuals of options.tol, and returns whether
  // that worked. It finds all pairs where that is cheaper, unless the options ask for CG.
  bool grow(Index count, const SolveOptions& options, Runtime& runtime);
  // The same by solves alone, which gives even a vanishing second eigenvalue to its own precision.
  // With `is_shifted` it gives that up, and copes with one too small to invert.
  bool grow_by_solves(Index count, const SolveOptions& options, Runtime& runtime,
                      bool is_shifted = false);

  Vector values;
  Dense vectors;
  // Each pair is about exact for a matrix that differs from A by this much near the last value.
  Vector perturbations;
  bool is_from_solves = false;

 private:
  double iterative_cost(Index count) const;
  void complete(Runtime& runtime);
  bool grow_by_filters(Index count, double cutoff, const SolveOptions& options, Runtime& runtime);
  void append(const Vector& new_values, const Dense& new_vectors, const Vector& errors);

  const Operator& a_;
  std::optional<Density> density_;
  double crowd_ = 0;
  Random random_{0};
};

}  // namespace graphreg
