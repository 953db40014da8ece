#include "regularize/remainder.hpp"

namespace graphreg {
namespace {

// The root's errors meet only the square root of the kernel's condition number.
constexpr double kSeriesAccuracy = 2e-15, kRootAccuracy = 1e-11;
constexpr double kRough = 1e-5, kRoughest = 1e-4;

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

double Remainder::finest() const { return series_ ? 2 * kSeriesAccuracy : accuracy_; }

// x = the coefficients at their rows, less the parts along the known eigenvectors.
void Remainder::place(const std::vector<Index>& rows, DenseIn coefficients, DenseOut x,
                      Runtime& runtime) const {
  runtime.for_ranges(x.rows(), 1 << 13, [&](Offset begin, Offset end, int) {
    x.middleRows(begin, end - begin).setZero();
  });
  x(rows, Eigen::all) = coefficients;
  const Dense at_rows = known_(rows, Eigen::all);
  add_product(x, -1, known_, inner_products(at_rows, coefficients, runtime), runtime);
}

void Remainder::solve(int times, DenseOut x, double accuracy, Runtime& runtime) {
  inverse_->set_tol(std::max(accuracy, accuracy_));
  for (int step = 0; step < times; ++step) {
    inverse_->solve(x, reference_, runtime);
    // The pseudo-inverse sees to the null vector.
    project_out(known_.rightCols(known_.cols() - 1), x, runtime);
  }
}

Dense Remainder::spread(const std::vector<Index>& rows, DenseIn coefficients, double accuracy,
                        Runtime& runtime) {
  Dense x(a_.n(), coefficients.cols());
  place(rows, coefficients, x, runtime);
  accuracy = std::min(accuracy, kRoughest);
  if (series_) {
    Operator::Scratch scratch;
    a_.filter(series_->shortened(accuracy - finest()), x, known_, scratch, runtime);
  } else {
    solve(power_, x, accuracy, runtime);
  }
  return x;
}

const Dense& Remainder::among(const std::vector<Index>& rows, bool rough, Runtime& runtime) {
  if (is_rough_ && !rough) rows_.clear();
  if (rows == rows_) return among_;
  const Offset old = std::ranges::mismatch(rows, rows_).in1 - rows.begin();
  // If the work is interrupted, what is kept is still true.
  rows_.resize(old);
  is_rough_ = rough;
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
  const double accuracy = is_rough_ ? kRough / 1000 : 0;
  Dense added(k, k - old);
  for_blocks(k - old, [&](Offset first, Offset count) {
    runtime.report("kernel", double(first) / double(k - old));
    const auto units = Dense::Identity(k, k).middleCols(old + first, count);
    added.middleCols(first, count) = spread(rows, units, accuracy, runtime)(rows, Eigen::all);
  });
  among_.conservativeResize(k, k);
  among_.rightCols(k - old) = added;
  among_.bottomRows(k - old) = added.transpose();
}

// As Z'Z, with Z the columns of the kernel's root. Errors in Z then leave it positive definite.
void Remainder::fill_from_roots(const std::vector<Index>& rows, Runtime& runtime) {
  const Offset k = Offset(rows.size());
  const double accuracy = is_rough_ ? kRough : 0;
  Workspace workspace(a_.n(), k);
  auto& roots = workspace.matrix;
  place(rows, Dense::Identity(k, k), roots, runtime);
  Dense gram(k, k);
  Operator::Scratch scratch;
  for_blocks(k, [&](Offset first, Offset count) {
    runtime.report("kernel", double(first) / double(k));
    auto block = roots.middleCols(first, count);
    const auto fill = [&](DenseIn right) {
      gram.block(0, first, first + count, count) =
          inner_products(roots.leftCols(first + count), right, runtime);
    };
    if (series_) {
      a_.filter(root_series_->shortened(accuracy), block, known_, scratch, runtime);
    } else {
      solve(power_ / 2, block, accuracy, runtime);
    }
    if (series_ || power_ % 2 == 0) return fill(block);
    Dense once_more = block;
    solve(1, once_more, accuracy, runtime);
    fill(once_more);
  });
  among_ = gram.selfadjointView<Eigen::Upper>();
}

}  // namespace graphreg
