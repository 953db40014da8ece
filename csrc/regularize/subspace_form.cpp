#include "regularize/subspace_form.hpp"

#include <cfloat>
#include <numbers>

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace graphreg {
namespace {

constexpr double kMostEntries = 1e8;

// The second run adds this relative noise wherever the first could round, and solves less exactly.
constexpr double kNoise = 1e-15, kTol = 1e-12, kOtherTol = 4e-12;
// The difference between the runs may fall short of the error by this factor.
constexpr double kSafety = 2;
// A pivot that moves by more between the runs may be all rounding. Then both can be wrong alike.
constexpr double kSteady = 1e-3;

struct Pivot {
  Offset row, column;
  double value;
};

// Columns that each stand for themselves times a power of two, and so have no limit to their range.
struct ScaledColumns {
  void multiply(double log_factor) {
    const double power = log_factor * std::numbers::log2e;
    const double whole = std::isfinite(power) ? std::floor(power) : 0;
    values *= std::exp2(power - whole);
    exponents.array() += int(whole);
  }

  void swap(Offset a, Offset b) {
    values.col(a).swap(values.col(b));
    std::swap(exponents[a], exponents[b]);
  }

  void divide(Offset c, double divisor) {
    int power;
    values.col(c) /= std::frexp(divisor, &power);
    exponents[c] -= power;
  }

  void subtract(Offset c, double share, Offset other) {
    if (share == 0 || !std::isfinite(share)) return;
    int power;
    const double fraction = std::frexp(share, &power);
    const int top = std::max(exponents[c], power += exponents[other]);
    values.col(c) = std::ldexp(1.0, exponents[c] - top) * values.col(c) -
                    std::ldexp(fraction, power - top) * values.col(other);
    exponents[c] = top;
  }

  Dense values;
  Eigen::VectorXi exponents;
};

// A basis of functions, known but for a multiple of the null vector. Beside each are its misfits:
// how far the noise on the labels lets it stand from the targets that it answers.
class Subspace {
 public:
  // Starts from the currents that enter at a label and leave at the ground. Under the constraint,
  // one more enters at the ground and leaves everywhere. Given a first run's pivots, it is the
  // second.
  Subspace(const Fit& fit, const Operator& a, double log_noise, Index ground,
           std::span<const Pivot> first_pivots, Runtime& runtime)
      : fit_(fit),
        u_(a.null_vector()),
        first_pivots_(first_pivots),
        runtime_(runtime),
        basis_(Dense::Zero(a.n(), fit.k() - !fit.mean_zero)),
        misfits_(Dense::Zero(fit.k(), basis_.cols())) {
    const Index held = Index(std::ranges::find(fit.rows, ground) - fit.rows.begin());
    for (Index j = 0, c = 0; j < fit.k(); ++j) {
      if (j == held) continue;
      basis_(fit.rows[j], c) = misfits_(j, c) = 1 / u_[fit.rows[j]];
      misfits_(held, c++) = -1 / u_[ground];
    }
    if (fit.mean_zero) {
      basis_.rightCols(1) = -u_;
      misfits_(held, fit.k() - 1) = 1 / u_[ground];
    }
    misfits_.array().colwise() /= fit.counts.array();
    scaled_misfits_ = {std::move(misfits_), Eigen::VectorXi::Zero(basis_.cols())};
    scaled_misfits_.multiply(log_noise);
  }

  // Applies the pseudo-inverse, and returns whether that worked.
  bool advance(GroundedInverse& inverse) {
    const Dense sizes = is_second_run() ? basis_ : Dense();
    if (!pivots.empty()) project_out(u_, basis_, runtime_);
    shake(basis_, sizes);
    shake(basis_);
    inverse.begin_solve(basis_, is_second_run() ? kOtherTol : kTol, runtime_);
    shake(basis_);
    if (!inverse.is_usable() || !triangulate()) return false;
    inverse.end_solve(basis_, runtime_);
    shake(basis_);
    return true;
  }

  struct Fitted {
    Dense values;
    Vector rounding;  // of each row's last sum, whose terms may cancel alike in both runs
    double residual;
  };

  // The member that fits the targets.
  Fitted fitted() && {
    unscale_misfits();
    add_null_vector();
    const Eigen::RowVectorXd sizes = at_labels().cwiseAbs().colwise().maxCoeff();
    for (Dense* matrix : {&basis_, &misfits_}) matrix->array().rowwise() /= sizes.array();
    if (fit_.mean_zero) meet_constraint();

    Dense system = at_labels(), targets = fit_.targets;
    shake(system);
    shake(targets);
    const Vector row_scales = system.cwiseAbs().rowwise().maxCoeff().cwiseInverse();
    const PivotedLu factor(row_scales.asDiagonal() * system, runtime_);
    // A second round makes each equation hold to its own precision, which is what the noise tests.
    Dense weights = Dense::Zero(fit_.k(), targets.cols());
    for (int round = 0; round < 2; ++round) {
      weights += factor.solve(row_scales.asDiagonal() * (targets - system * weights), runtime_);
      runtime_.poll();
    }
    // At a label, the target less the misfit is the sum that cancels least.
    basis_(fit_.rows, Eigen::all) = -misfits_;
    Dense values = product(basis_, weights, runtime_);
    values(fit_.rows, Eigen::all) += targets;
    return {std::move(values),
            DBL_EPSILON * (basis_.cwiseAbs() * weights.cwiseAbs().rowwise().maxCoeff()),
            largest_entry(system * weights - targets) /
                std::max(largest_entry(system.cwiseAbs() * weights.cwiseAbs()), DBL_MIN)};
  }

  std::vector<Pivot> pivots;

 private:
  bool is_second_run() const { return !first_pivots_.empty(); }
  Dense at_labels() const { return basis_(fit_.rows, Eigen::all) + misfits_; }

  // Noise that comes before a cancellation may be rounded away, so it is also added afterwards, in
  // proportion to the `sizes` of what cancelled.
  void shake(Dense& x, const Dense& sizes) {
    if (!is_second_run()) return;
    for (Offset i = 0; i < x.size(); ++i) {
      x(i) += sizes(i) * kNoise * random_.centred();
      if (i % 65536 == 65535) runtime_.poll();
    }
  }
  void shake(Dense& x) { shake(x, x); }

  // Gaussian elimination on the columns, with the largest entry left as each pivot. Rotations would
  // smear a row's large entries over its small ones.
  bool triangulate() {
    const Offset columns = basis_.cols();
    Vector sizes = basis_.cwiseAbs().colwise().maxCoeff();
    for (Offset done = 0; done < columns; ++done) {
      Pivot pivot;
      if (is_second_run()) {
        pivot = first_pivots_[pivots.size()];
      } else {
        sizes.tail(columns - done).maxCoeff(&pivot.column);
        basis_.col(pivot.column += done).cwiseAbs().maxCoeff(&pivot.row);
        pivot.value = basis_(pivot.row, pivot.column);
      }
      const double value = basis_(pivot.row, pivot.column);
      if (!(std::abs(value / pivot.value - 1) < kSteady)) return false;
      pivots.push_back(pivot);
      basis_.col(pivot.column).swap(basis_.col(done));
      basis_.col(done) /= value;
      scaled_misfits_.swap(pivot.column, done);
      scaled_misfits_.divide(done, value);
      const auto clear_row = [&](Offset begin, Offset end, int) {
        for (Offset c = done + 1 + begin; c < done + 1 + end; ++c) {
          const double share = basis_(pivot.row, c);
          basis_.col(c) -= share * basis_.col(done);
          scaled_misfits_.subtract(c, share, done);
          if (is_second_run()) {
            basis_.col(c) +=
                kNoise * Random(pivots.size() * columns + c).centred() * share * basis_.col(done);
            basis_(pivot.row, c) = 0;
          } else {
            sizes[c] = basis_.col(c).cwiseAbs().maxCoeff();
          }
        }
      };
      runtime_.for_ranges(columns - done - 1, 1 + 100'000 / basis_.rows(), clear_row);
      runtime_.poll();
    }
    return true;
  }

  // Where a misfit is large, its function shrinks instead.
  void unscale_misfits() {
    misfits_ = std::move(scaled_misfits_.values);
    for (Offset c = 0; c < basis_.cols(); ++c) {
      const double size = largest_entry(misfits_.col(c));
      if (size == 0 || size == INFINITY) continue;
      const int exponent = scaled_misfits_.exponents[c];
      const int excess = std::max(exponent + std::ilogb(size), 0);
      for (double& misfit : misfits_.col(c)) misfit = std::ldexp(misfit, exponent - excess);
      basis_.col(c) *= std::ldexp(1.0, -excess);
    }
  }

  void add_null_vector() {
    for (Dense* matrix : {&basis_, &misfits_}) {
      matrix->conservativeResize(Eigen::NoChange, matrix->cols() + 1);
    }
    basis_.rightCols(1) = u_;
    misfits_.rightCols(1).setZero();
  }

  // The column that does so with the least effect on the labels balances each of the others.
  void meet_constraint() {
    Eigen::RowVectorXd shares = u_.transpose() * basis_;
    Offset spent;
    shares.cwiseAbs().maxCoeff(&spent);
    shares /= double(shares[spent]);
    for (Dense* matrix : {&basis_, &misfits_}) {
      matrix->noalias() -= Vector(matrix->col(spent)) * shares;
      matrix->col(spent) = matrix->rightCols(1);
      matrix->conservativeResize(Eigen::NoChange, fit_.k());
    }
  }

  const Fit& fit_;
  const Vector& u_;
  std::span<const Pivot> first_pivots_;
  Runtime& runtime_;
  Dense basis_, misfits_;
  // The misfits until the basis is final. The noise and each step's pivots can be of any size.
  ScaledColumns scaled_misfits_;
  Random random_{0};
};

// The largest in any row, relative to the labels' range or to the row's own size.
double error_by_rows(const Fit& fit, const Subspace::Fitted& first, const Dense& second) {
  const Dense errors = (second - first.values).cwiseAbs().colwise() + first.rounding;
  return kSafety * fit.by_rows(errors, first.values);
}

}  // namespace

std::optional<Attempt> solve_in_subspace(const Fit& fit, const Operator& a, const Penalty& penalty,
                                         const SolveOptions& options, GroundedInverse::Bulk bulk,
                                         double budget, EliminationPlanner& planner,
                                         Runtime& runtime) {
  const int power = penalty.power();
  const double entries = double(a.n()) * fit.k();
  const double dense_cost = 2 * power * entries * (0.3 * fit.k() + 20);
  if (power == 0 || fit.k() < 2 || fit.k() == a.n() || entries > kMostEntries) return std::nullopt;
  const auto plan = GroundedInverse::plan(a, fit.rows, 2 * power * fit.k(), bulk,
                                          budget - dense_cost, planner, runtime);
  if (!plan) return std::nullopt;
  require_memory(plan->bytes + 32 * entries + 32.0 * fit.k() * fit.k(),
                 message("A basis for ", fit.k(), " labels on ", a.n(), " vertices"));
  GroundedInverse inverse(a, *plan, options, runtime);

  std::vector<Pivot> pivots;
  const auto run = [&]() -> std::optional<Subspace::Fitted> {
    Subspace subspace(fit, a, fit.log_noise + penalty.log(1), plan->ground, pivots, runtime);
    for (int step = 0; step < power; ++step) {
      runtime.report("solving", (pivots.empty() ? 0 : 0.5) + 0.5 * step / power);
      if (!inverse.is_usable() || !subspace.advance(inverse)) return std::nullopt;
    }
    pivots = std::move(subspace.pivots);
    return std::move(subspace).fitted();
  };
  auto first = run();
  if (!first) return Attempt();
  const auto second = run();
  // Both runs can lose the same row to a cancellation.
  const double error = std::max(second ? error_by_rows(fit, *first, second->values) : INFINITY,
                                fit.imbalance(a.null_vector(), first->values));
  return Attempt{std::move(first->values),
                 {error <= Attempt::kAccepted * options.tol, inverse.used_cg(),
                  inverse.iterations(), first->residual, error}};
}

std::optional<Attempt> leave_one_out_in_subspace(const Fit& fit, const Operator& a,
                                                 const Penalty& penalty,
                                                 const SolveOptions& options,
                                                 GroundedInverse::Bulk bulk, double budget,
                                                 EliminationPlanner& planner, Runtime& runtime) {
  // What each target is above the mean of the others.
  Attempt all{fit.targets * (fit.k() / (fit.k() - 1.0)), {}};
  // A single label predicts itself everywhere.
  if (fit.k() == 2) return all;
  for (Index j = 0; j < fit.k(); ++j) {
    runtime.report("solving", double(j) / fit.k());
    const Runtime::Unreported inner(runtime);
    const auto made = solve_in_subspace(fit.without(j), a, penalty, options, bulk, budget / fit.k(),
                                        planner, runtime);
    if (!made) return std::nullopt;
    if (!made->report.converged) return Attempt{{}, made->report};
    all.values.row(j) -= made->values.row(fit.rows[j]);
    all.report.merge(made->report);
  }
  return all;
}

}  // namespace graphreg
