#include "spectral/spectrum.hpp"

#include <cfloat>
#include <cmath>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "spectral/lanczos.hpp"

namespace graphreg {
namespace {

constexpr Index kMostRows = 30'000;

// At most 1 from the cutoff on, and rising to about 4000 below it.
Series amplifier(double cutoff) {
  if (cutoff > 0.7) return {0, {3, -1}};
  const int degree = int(std::ceil(4.5 / std::atanh(std::sqrt(cutoff))));
  Series series{cutoff, std::vector<double>(degree + 1, 0)};
  series.coefficients.back() = degree % 2 ? -1 : 1;
  return series;
}

}  // namespace

Spectrum::Spectrum(const Operator& a)
    : values(Vector::Zero(1)), vectors(a.null_vector()), perturbations(Vector::Zero(1)), a_(a) {}

const Density& Spectrum::density(Runtime& runtime) {
  if (!density_) density_.emplace(a_, runtime);
  return *density_;
}

// With G the pseudo-inverse, this is trace(G^2)^2 / trace(G^4), estimated from random vectors.
double Spectrum::crowd(const SolveOptions& options, Runtime& runtime) {
  if (crowd_ > 0) return crowd_;
  SolveOptions loose = options;
  loose.tol = 1e-3;
  Inverse inverse(a_, Vector(), loose, runtime);
  Random random(2);
  Dense x = inverse.apply(random_matrix(a_.n(), 4, random).cwiseSign(), runtime);
  const double length = x.stableNorm();
  inverse.solve(x, 1 / length / length, runtime);
  return crowd_ = 1 / (4 * x.squaredNorm());
}

double Spectrum::dense_cost() const { return a_.n() > kDenseLimit ? INFINITY : completion_cost(); }

double Spectrum::completion_cost() const {
  return a_.n() > kMostRows ? INFINITY : (0.1 * a_.n() + 100) * a_.n() * a_.n();
}

double Spectrum::iterative_cost(Index count) const {
  const LanczosSearch search{{}, count - size(), 0, 0, 0, 0};
  const double vectors_made = 1.5 * search.basis_size();
  if (size() + search.basis_size() + 2 * search.block_size() > a_.n()) return INFINITY;
  return vectors_made / search.block_size() * a_.solve_cost(search.block_size()) / 2 +
         vectors_made * vectors_made * (0.05 * a_.n() + 0.3 * vectors_made);
}

double Spectrum::cost(Index count) const {
  return count <= size() ? 0 : std::min(iterative_cost(count), dense_cost());
}

bool Spectrum::grow(Index count, const SolveOptions& options, Runtime& runtime) {
  if (count <= size()) return true;
  runtime.report("eigenvectors", 0);
  const double by_iteration = iterative_cost(count);
  if (by_iteration == INFINITY || (options.method != Method::kCg && dense_cost() < by_iteration)) {
    complete(runtime);
    return values.allFinite();
  }
  const double cutoff = density(runtime).value_at(1.3 * count + 16);
  // Lower down, a polynomial that damps the rest of the spectrum costs more than a solve.
  return cutoff < Density::kResolution ? grow_by_solves(count, options, runtime)
                                       : grow_by_filters(count, 1.1 * cutoff, options, runtime);
}

void Spectrum::complete(Runtime& runtime) {
  const std::string what = message("Finding all ", a_.n(), " eigenvectors");
  require_memory(24.0 * a_.n() * a_.n(), what);
  if (a_.n() > kMostRows) throw TooLarge(what + " is past the limit of 30,000");
  // Moving the null vector away keeps it exact, however small the next eigenvalue is.
  Dense matrix = a_.matrix();
  matrix.noalias() -= a_.null_vector() * a_.null_vector().transpose();
  Eigenpairs all = symmetric_eigenpairs(std::move(matrix), runtime);
  values = all.values.cwiseMax(DBL_EPSILON / 4);
  vectors = std::move(all.vectors);
  values[0] = 0;
  vectors.col(0) = a_.null_vector();
  perturbations = Vector::Constant(size(), 2 * DBL_EPSILON);
  perturbations[0] = 0;
}

bool Spectrum::grow_by_filters(Index count, double cutoff, const SolveOptions& options,
                               Runtime& runtime) {
  while (size() < count) {
    const Series series = amplifier(cutoff);
    Operator::Scratch scratch;
    const auto apply = [&](DenseOut x) { a_.filter(series, x, x.leftCols(0), scratch, runtime); };
    const RitzPairs found = largest_eigenpairs({apply, count - size(), std::max(options.tol, 1e-14),
                                                1.5, INFINITY, options.max_iterations},
                                               vectors, random_, runtime);
    if (found.values.size() == 0 && series.lowest == 0) return false;
    Vector quotients(found.vectors.cols());
    for_blocks(quotients.size(), [&](Offset first, Offset columns) {
      const auto some = found.vectors.middleCols(first, columns);
      const Dense image = a_.power(1, some, runtime);
      quotients.segment(first, columns) = inner_products(some, image, runtime).diagonal();
    });
    append(quotients.cwiseMax(DBL_EPSILON * DBL_EPSILON), found.vectors,
           found.relative_residuals.cwiseMax(3e-15));
    cutoff *= 1.5;
  }
  return true;
}

bool Spectrum::grow_by_solves(Index count, const SolveOptions& options, Runtime& runtime,
                              bool is_shifted) {
  is_from_solves = true;
  SolveOptions inner = options;
  inner.tol = std::max(options.tol / 10, 1e-12);
  while (size() < count) {
    // The pseudo-inverse would blow up the rounding along a known vector whose value is near 0.
    const double shift = is_shifted ? 1e-10 : size() > 1 && values[1] < 1e-15 ? 1e-13 : 0;
    Inverse inverse(a_, Vector::Constant(shift > 0 ? a_.n() : 0, shift), inner, runtime);
    const auto apply = [&](DenseOut x) { inverse.solve(x, 1, runtime); };
    const RitzPairs found = largest_eigenpairs(
        {apply, count - size(), std::max(options.tol, 1e-12), 0, 1e4, options.max_iterations},
        vectors, random_, runtime);
    if (found.values.size() == 0 || !inverse.converged) return false;
    const Vector inverted = found.values.cwiseInverse().array() - shift;
    append(inverted.cwiseMax(values[size() - 1]), found.vectors,
           found.relative_residuals.cwiseMax(inner.tol));
  }
  return true;
}

void Spectrum::append(const Vector& new_values, const Dense& new_vectors, const Vector& errors) {
  const Offset added = new_values.size();
  if (added == 0) return;
  values.conservativeResize(size() + added);
  vectors.conservativeResize(Eigen::NoChange, size());
  perturbations.conservativeResize(size());
  values.tail(added) = new_values;
  vectors.rightCols(added) = new_vectors;
  perturbations.tail(added) = errors * new_values[added - 1];
}

}  // namespace graphreg
