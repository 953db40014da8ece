#include "regularize/wide_form.hpp"

#include <cfloat>
#include <numbers>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "regularize/wide_system.hpp"

namespace graphreg {
namespace {

// The answer's error is under 2^-kAnswerBits of the labels' range.
constexpr double kAnswerBits = 44;
constexpr double kMostBytes = 2e9;

// Enough for the sizes of things.
using Rough = Wide<2>;

// Nanoseconds for a product and a sum.
constexpr double operation_cost(int digits) { return 2 + digits * (2.5 + 0.4 * digits); }

enum class Task { kSolve, kLeaveOneOut, kPoisson };

// Chooses the precision, and gives up as soon as the cost shows to be too high.
class WideForm {
 public:
  WideForm(const LabelledComponent& component, const Fit& fit, const Smoothness& smoothness,
           Task task, double budget, EliminationPlanner& planner, Runtime& runtime)
      : component_(component),
        rows_(component.graph()),
        fit_(fit),
        smoothness_(smoothness),
        task_(task),
        budget_(budget),
        planner_(planner),
        runtime_(runtime) {}

  std::optional<Attempt> solve() {
    // Each look at the cost is dearer than the one before, and nearer the truth.
    if (!is_affordable(3) || !is_finite()) return std::nullopt;
    const WideGraph<Rough> graph(rows_, smoothness_.normalized, fit_.is_iterated());
    const double log_degree = std::ranges::max(graph.degrees, {}, &Rough::log2).log2();
    const double log_rate = smoothness_.normalized ? 0 : log_degree;
    if (smoothness_.power == 0) {
      walk_steps_ = std::exp2(std::min(log_rate + std::log2(smoothness_.time), 100.0));
      bits_ = bits_for(graph, 0, -2 * walk_steps_ * std::numbers::log2e);
    } else {
      std::vector<bool> is_ground(rows_.n);
      is_ground[std::ranges::max_element(graph.degrees, {}, &Rough::log2) - graph.degrees.begin()] =
          true;
      plan_ = planner_.plan(is_ground, budget_ / operation_cost(3), runtime_);
      if (!plan_ || !is_affordable(3)) return std::nullopt;
      require_room(3);
      bits_ = bits_for(graph, smoothness_.power * log_longest_walk(graph),
                       -smoothness_.power * (1 + log_rate));
    }
    return in_fewest_digits<3, 4, 6, 9, 14, 22, 36, 64, 128, 256>();
  }

 private:
  // A Wide has no infinity, and the labels' differences must not overflow either.
  bool is_finite() const {
    const auto is_in_range = [](double value) { return std::abs(value) < DBL_MAX / 2; };
    return fit_.log_noise < INFINITY &&
           std::ranges::all_of(
               component_.labels,
               [&](const auto& label) {
                 return std::all_of(label.values, label.values + component_.columns, is_in_range);
               });
  }

  double labels() const { return task_ == Task::kPoisson ? 0 : fit_.k(); }
  double share_count() const { return plan_ ? plan_->shares : double(rows_.entries()) / 2; }
  double term_count() const {
    return walk_steps_ + std::sqrt(1.4 * walk_steps_ * bits_) + bits_ / 4;
  }
  double bytes(int digits) const {
    const double columns = double(rows_.n) * (8 + 3 * runtime_.threads());
    return (share_count() + labels() * labels() + term_count() + columns) * (8 * digits + 12);
  }

  bool is_affordable(int digits) const {
    const double n = rows_.n, k = labels(), columns = component_.columns;
    const double entries = double(rows_.entries()), shares = share_count(), terms = term_count();
    const double per_column = smoothness_.power > 0 ? smoothness_.power * (2 * shares + 3 * n)
                                                    : terms * (entries + 3 * n);
    const double operations = (plan_ ? plan_->operations : 0) + (k + columns) * per_column +
                              k * k * ((task_ == Task::kSolve ? k / 6 : 1.2 * k) + columns) +
                              10 * (n + k + terms);
    return operations * operation_cost(digits) <= budget_ && bytes(digits) <= kMostBytes;
  }

  void require_room(int digits) const {
    require_memory(bytes(digits), message("Solving in numbers of ", 64 * digits, " bits"));
  }

  // The longest mean time that a walk takes to reach the ground, which bounds the norm of a solve.
  double log_longest_walk(const WideGraph<Rough>& graph) const {
    std::vector<Rough> times = graph.masses;
    WideKernel(graph, smoothness_, plan_, 0, runtime_).solve(times, runtime_);
    return std::ranges::max(times, {}, &Rough::log2).log2();
  }

  // The arguments bound the kernel's eigenvalues. Logarithms are to base 2.
  double bits_for(const WideGraph<Rough>& graph, double log_top, double log_least) const {
    std::vector<Rough> unlabelled = graph.masses;
    for (const Index row : fit_.rows) unlabelled[row] = 0;
    // A kernel is zero on the constants, and only unlabelled mass keeps the labels from being one.
    const double log_share = std::accumulate(unlabelled.begin(), unlabelled.end(), Rough()).log2() -
                             graph.total_mass.log2();
    const double log_noise =
        fit_.log_noise * std::numbers::log2e - std::log2(fit_.counts.maxCoeff());
    const double log_bottom = std::max(log_least + log_share, log_noise);
    // A free constant is told by the labels' mass alone, and IterLap divides by a root of the mass.
    const double log_spread =
        graph.total_mass.log2() - std::ranges::min(graph.masses, {}, &Rough::log2).log2();
    // An elimination's relative errors can add up to about n^3 roundings.
    const double log_roundings =
        3 * std::log2(rows_.n) + std::log2(1 + smoothness_.power + walk_steps_);
    return kAnswerBits + log_roundings + 1.5 * std::max(log_top - log_bottom, 0.0) +
           (fit_.mean_zero ? 0 : log_spread);
  }

  template <int kDigits, int... kMore>
  std::optional<Attempt> in_fewest_digits() const {
    if (bits_ <= Wide<kDigits>::kBits) {
      if (!is_affordable(kDigits)) return std::nullopt;
      require_room(kDigits);
      Dense values = values_in<Wide<kDigits>>();
      // The answer itself may be past the range of a double.
      return values.allFinite() ? Attempt{std::move(values), {}} : Attempt();
    }
    if constexpr (sizeof...(kMore) > 0) return in_fewest_digits<kMore...>();
    return std::nullopt;
  }

  template <class Real>
  Dense values_in() const {
    const WideGraph<Real> graph(rows_, smoothness_.normalized, fit_.is_iterated());
    const WideKernel<Real> kernel(graph, smoothness_, plan_, bits_, runtime_);
    const WideFit<Real> fit{component_, fit_, kernel, runtime_};
    if (task_ == Task::kPoisson) return fit.spread_targets();
    const WideSystem<Real> system(fit, graph, smoothness_);
    return task_ == Task::kSolve ? system.values() : system.leave_one_out();
  }

  const LabelledComponent& component_;
  const CsrView rows_;
  const Fit& fit_;
  const Smoothness& smoothness_;
  const Task task_;
  const double budget_;
  EliminationPlanner& planner_;
  Runtime& runtime_;
  std::optional<EliminationPlan> plan_;
  double bits_ = kAnswerBits, walk_steps_ = 0;
};

}  // namespace

std::optional<Attempt> solve_in_wide_numbers(const LabelledComponent& component, const Fit& fit,
                                             const Smoothness& smoothness, double budget,
                                             EliminationPlanner& planner, Runtime& runtime) {
  return WideForm(component, fit, smoothness, Task::kSolve, budget, planner, runtime).solve();
}

std::optional<Attempt> poisson_in_wide_numbers(const LabelledComponent& component, const Fit& fit,
                                               double budget, Runtime& runtime) {
  EliminationPlanner planner(component.graph());
  return WideForm(component, fit, {1, 0, true}, Task::kPoisson, budget, planner, runtime).solve();
}

std::optional<Attempt> leave_one_out_in_wide_numbers(const LabelledComponent& component,
                                                     const Fit& fit, const Smoothness& smoothness,
                                                     double budget, EliminationPlanner& planner,
                                                     Runtime& runtime) {
  return WideForm(component, fit, smoothness, Task::kLeaveOneOut, budget, planner, runtime).solve();
}

}  // namespace graphreg
