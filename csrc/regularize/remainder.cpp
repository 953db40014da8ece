#include "regularize/remainder.hpp"

namespace graphreg {
namespace {

// The root's errors meet only the square root of the kernel's condition number.
constexpr double kSeriesAccuracy = 2e-15, kRootAccuracy = 1e-11;

// The most numbers to keep in order to halve the work.
constexpr double kRootEntries = 1.3e8;

}  // namespace

double Remainder::reference(const Operator& a, const Spectrum& spectrum, const Penalty& penalty) {
  const double last = spectrum.values[spectrum.size() - 1];
  return last == 0 && penalty.power() > 0 ? a.mean_eigenvalue() : last;
}

Remainder::Remainder(const Operator& a, const Spectrum& spectrum, const Penalty& penalty,
                     const SolveOptions& options, Runtime& runtime)
    : a_(a),
      known_(spectrum.vectors),
      power_(penalty.power()),
      reference_(reference(a, spectrum, penalty)),
      accuracy_(kRootAccuracy / 10) {
  // A power's series has a degree of more than 10 / sqrt(reference).
  const double solves_degree =
      (power_ + 1) / 2 * a.solve_cost(kMaxWidth) / a.product_cost(kMaxWidth);
  if (power_ == 0 || (spectrum.size() > 1 && solves_degree * std::sqrt(reference_) > 4)) {
    const auto fit = [&](double exponent, double accuracy) {
      const auto kernel = [&](double x) {
        return std::exp(-exponent * penalty.log_ratio(x, reference_));
      };
      return Series::fit(kernel, std::min(reference_, 0.999), accuracy);
    };
    series_ = fit(1, kSeriesAccuracy);
    root_series_ = fit(0.5, kRootAccuracy);
  }
  if (power_ == 0 || (series_ && series_->degree() < 2.5 * solves_degree)) return;
  series_.reset();
  root_series_.reset();
  SolveOptions inner = options;
  inner.tol = accuracy_ = std::max(options.tol / 100, 1e-12);
  inverse_.emplace(a, Vector(), inner, runtime);
}

double Remainder::bias() const { return series_ ? 2 * kSeriesAccuracy : 0; }

Dense Remainder::placed(const std::vector<Index>& rows, DenseIn coefficients) const {
  Dense x = Dense::Zero(a_.n(), coefficients.cols());
  x(rows, Eigen::all) = coefficients;
  return x;
}

Dense Remainder::solved(int times, Dense x, Runtime& runtime) {
  // The pseudo-inverse sees to the null vector.
  const auto others = known_.rightCols(known_.cols() - 1);
  for (int step = 0; step < times; ++step) {
    if (step == 0) project_out(others, x, runtime);
    x = inverse_->apply(x, runtime);
    x *= reference_;
    project_out(others, x, runtime);
  }
  return x;
}

Dense Remainder::spread(const std::vector<Index>& rows, DenseIn coefficients, Runtime& runtime) {
  return series_ ? a_.apply(*series_, placed(rows, coefficients), known_, runtime)
                 : solved(power_, placed(rows, coefficients), runtime);
}

const Dense& Remainder::among(const std::vector<Index>& rows, Runtime& runtime) {
  if (rows == rows_) return among_;
  const Offset old = std::ranges::mismatch(rows, rows_).in1 - rows.begin();
  const bool has_root = series_ ? root_series_.has_value() : power_ > 1;
  if (old == 0 && has_root && double(rows.size()) * a_.n() <= kRootEntries) {
    fill_from_roots(rows, runtime);
  } else {
    fill_columns(rows, old, runtime);
  }
  rows_ = rows;
  return among_;
}

void Remainder::fill_columns(const std::vector<Index>& rows, Offset old, Runtime& runtime) {
  const Offset k = Offset(rows.size());
  Dense added(k, k - old);
  for_blocks(k - old, [&](Offset first, Offset count) {
    runtime.report("kernel", double(first) / double(k - old));
    const auto units = Dense::Identity(k, k).middleCols(old + first, count);
    added.middleCols(first, count) = spread(rows, units, runtime)(rows, Eigen::all);
  });
  among_.conservativeResize(k, k);
  among_.rightCols(k - old) = added;
  among_.bottomRows(k - old) = added.transpose();
}

// As Z'Z, with Z the columns of the kernel's root. Errors in Z then leave it positive definite.
void Remainder::fill_from_roots(const std::vector<Index>& rows, Runtime& runtime) {
  const Offset k = Offset(rows.size());
  Dense roots(a_.n(), k), gram(k, k);
  for_blocks(k, [&](Offset first, Offset count) {
    runtime.report("kernel", double(first) / double(k));
    auto block = roots.middleCols(first, count);
    const Dense units = placed(rows, Dense::Identity(k, k).middleCols(first, count));
    block = series_ ? a_.apply(*root_series_, units, known_, runtime)
                    : solved(power_ / 2, units, runtime);
    gram.block(0, first, first + count, count) = inner_products(
        roots.leftCols(first + count), solved(series_ ? 0 : power_ % 2, block, runtime), runtime);
  });
  among_ = gram.selfadjointView<Eigen::Upper>();
}

}  // namespace graphreg
