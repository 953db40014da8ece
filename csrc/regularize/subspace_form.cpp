#include "regularize/subspace_form.hpp"

#include <Eigen/LU>
#include <cfloat>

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

// A basis of functions, known but for a multiple of the null vector. Beside each are its misfits:
// how far the noise on the labels lets it stand from the targets that it answers.
class Subspace {
 public:
  // Starts from the currents that enter at a label and leave at the ground. Under the constraint,
  // one more enters at the ground and leaves everywhere. Given a first run's pivots, it is the
  // second.
  Subspace(const Fit& fit, const Operator& a, double log_noise, Index ground,
           std::span<const Pivot> first_pivots)
      : fit_(fit),
        u_(a.null_vector()),
        first_pivots_(first_pivots),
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
    misfits_.array().colwise() *= std::exp(std::min(log_noise, 400.0)) / fit.counts.array();
  }

  // Applies the pseudo-inverse, and returns whether that worked.
  bool advance(GroundedInverse& inverse, Runtime& runtime) {
    const Dense sizes = is_second_run() ? basis_ : Dense();
    if (!pivots.empty()) project_out(u_, basis_, runtime);
    shake(basis_, sizes);
    shake(basis_);
    inverse.begin_solve(basis_, is_second_run() ? kOtherTol : kTol, runtime);
    shake(basis_);
    if (!inverse.is_usable() || !triangulate(runtime)) return false;
    inverse.end_solve(basis_, runtime);
    shake(basis_);
    return true;
  }

  struct Fitted {
    Dense values;
    Vector rounding;  // of each row's last sum, whose terms may cancel alike in both runs
    double residual;
  };

  // The member that fits the targets.
  Fitted fitted(Runtime& runtime) && {
    add_null_vector();
    const Eigen::RowVectorXd sizes = at_labels().cwiseAbs().colwise().maxCoeff();
    for (Dense* matrix : {&basis_, &misfits_}) matrix->array().rowwise() /= sizes.array();
    if (fit_.mean_zero) meet_constraint();

    Dense system = at_labels(), targets = fit_.targets;
    shake(system);
    shake(targets);
    const Vector row_scales = system.cwiseAbs().rowwise().maxCoeff().cwiseInverse();
    const auto factor = (row_scales.asDiagonal() * system).partialPivLu();
    // A second round makes each equation hold to its own precision, which is what the noise tests.
    Dense weights = Dense::Zero(fit_.k(), targets.cols());
    for (int round = 0; round < 2; ++round) {
      weights += factor.solve(row_scales.asDiagonal() * (targets - system * weights));
    }
    // At a label, the target less the misfit is the sum that cancels least.
    basis_(fit_.rows, Eigen::all) = -misfits_;
    Dense values = product(basis_, weights, runtime);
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
    for (Offset i = 0; i < x.size(); ++i) x(i) += sizes(i) * kNoise * random_.centred();
  }
  void shake(Dense& x) { shake(x, x); }

  // Gaussian elimination on the columns, with the largest entry left as each pivot. Rotations would
  // smear a row's large entries over its small ones.
  bool triangulate(Runtime& runtime) {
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
      for (Dense* matrix : {&basis_, &misfits_}) {
        matrix->col(pivot.column).swap(matrix->col(done));
        matrix->col(done) /= value;
      }
      const auto clear_row = [&](Offset begin, Offset end, int) {
        for (Offset c = done + 1 + begin; c < done + 1 + end; ++c) {
          const double share = basis_(pivot.row, c);
          for (Dense* matrix : {&basis_, &misfits_}) matrix->col(c) -= share * matrix->col(done);
          if (is_second_run()) {
            basis_.col(c) +=
                kNoise * Random(pivots.size() * columns + c).centred() * share * basis_.col(done);
            basis_(pivot.row, c) = 0;
          } else {
            sizes[c] = basis_.col(c).cwiseAbs().maxCoeff();
          }
        }
      };
      runtime.for_ranges(columns - done - 1, 1 + 100'000 / basis_.rows(), clear_row);
      runtime.poll();
    }
    return true;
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
  Dense basis_, misfits_;
  Random random_{0};
};

// The largest in any row, relative to the labels' range or to the row's own size.
double error_by_rows(const Fit& fit, const Subspace::Fitted& first, const Dense& second) {
  Vector sizes = first.values.cwiseAbs().rowwise().maxCoeff();
  sizes = sizes.cwiseMax(fit.is_iterated() ? Vector(fit.output_scales.cwiseInverse())
                                           : Vector::Ones(sizes.size()));
  const Dense errors = (second - first.values).cwiseAbs().colwise() + first.rounding;
  return kSafety * largest_entry(errors.array().colwise() / sizes.array());
}

}  // namespace

std::optional<Attempt> solve_in_subspace(const Fit& fit, const Operator& a, const Penalty& penalty,
                                         const SolveOptions& options, GroundedInverse::Bulk bulk,
                                         double budget, Runtime& runtime) {
  const int power = penalty.power();
  const double entries = double(a.n()) * fit.k();
  const double dense_cost = 2 * power * entries * (0.3 * fit.k() + 20);
  if (power == 0 || fit.k() < 2 || fit.k() == a.n() || entries > kMostEntries) return std::nullopt;
  const auto plan =
      GroundedInverse::plan(a, fit.rows, 2 * power * fit.k(), bulk, budget - dense_cost, runtime);
  if (!plan) return std::nullopt;
  GroundedInverse inverse(a, *plan, options, runtime);

  std::vector<Pivot> pivots;
  const auto run = [&]() -> std::optional<Subspace::Fitted> {
    Subspace subspace(fit, a, fit.log_noise + penalty.log(1), plan->ground, pivots);
    for (int step = 0; step < power; ++step) {
      runtime.report("solving", (pivots.empty() ? 0 : 0.5) + 0.5 * step / power);
      if (!inverse.is_usable() || !subspace.advance(inverse, runtime)) return std::nullopt;
    }
    pivots = std::move(subspace.pivots);
    return std::move(subspace).fitted(runtime);
  };
  auto first = run();
  if (!first) return Attempt();
  const auto second = run();
  const double error = second ? error_by_rows(fit, *first, second->values) : INFINITY;
  return Attempt{std::move(first->values),
                 {error <= Attempt::kAccepted * options.tol, inverse.used_cg(),
                  inverse.iterations(), first->residual, error}};
}

}  // namespace graphreg
