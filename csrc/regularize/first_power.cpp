#include "regularize/first_power.hpp"

#include <optional>

#include "regularize/centring.hpp"

namespace graphreg {
namespace {

PerColumn column_sums(const Block& x, Runtime& runtime) {
  const auto sums = tally_rows(x.rows(), 1 << 14, runtime, [&](Range rows, Tally& tally) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (int c = 0; c < x.width(); ++c) tally.first[c] += x[i][c];
    }
  });
  return total(sums, &Tally::first);
}

// One-hot labels, like shares, have the same sum in every row. So has the answer, and one of its
// columns follows from the others. Returns the one that varies most, which they give most exactly.
std::optional<int> redundant_column(const LabelledComponent& component, const Centring& centring) {
  const double* const first = component.labels[0].values;
  int best = 0;
  for (int c = 0; c < component.columns; ++c) {
    if (centring.spread(c) > centring.spread(best)) best = c;
  }
  const double widest = centring.spread(best);
  PerColumn sums{}, squares{};
  for (const auto& label : component.labels) {
    double sum = 0;
    for (int c = 0; c < component.columns; ++c) {
      const double step = (label.values[c] - first[c]) / widest;
      sum += step, sums[c] += step, squares[c] += step * step;
    }
    if (std::abs(sum) > 1e-15) return {};
  }
  const auto variation = [&](int c) {
    return squares[c] - sums[c] * sums[c] / double(component.labels.size());
  };
  for (int c = 0; c < component.columns; ++c) {
    if (2 * centring.spread(c) > widest && variation(c) > variation(best)) best = c;
  }
  return best;
}

class FirstPower {
 public:
  FirstPower(const LabelledComponent& component, const Centring& centring, double gamma,
             const SolveOptions& options, Runtime& runtime)
      : component_(component),
        centring_(centring),
        runtime_(runtime),
        laplacian_(component.laplacian(runtime)),
        anchor_(anchor_per_label(gamma)),
        source_(std::sqrt(std::min(laplacian_->range().lightest, anchor_)) *
                std::sqrt(laplacian_->range().heaviest)),
        multiplicities_(count_labels()),
        system_(*laplacian_, anchors(), options, runtime) {}

  // Solves for `count` columns of values from `first` on, passing over the one that is `derived`.
  Report solve(int first, int count, bool mean_zero, std::optional<int> derived = {}) {
    int columns[kMaxWidth];
    PerColumn weights{};  // of the centred columns in the derived one
    for (int c = 0; c < count; ++c) {
      columns[c] = first + c + (derived && first + c >= *derived);
      if (derived) weights[c] = -centring_.spread(columns[c]) / centring_.spread(*derived);
    }
    system_.also_solve_sum(weights);

    const bool needs_response = mean_zero && response_.size() == 0;
    Block b(component_.n, count + needs_response, runtime_), x(component_.n, b.width(), runtime_);
    for (const auto& [row, values] : component_.labels) {
      for (int c = 0; c < count; ++c) {
        const double centred = centring_.centred(columns[c], values[columns[c]]);
        if (anchor_ == kHeld) {
          x[row][c] += centred / multiplicities_[row];
        } else {
          b[row][c] += centred * anchor_;
        }
      }
    }
    if (needs_response) runtime_.for_each(b.rows(), [&](Offset i) { b[i][count] = source_; });
    // Only a small multiple of the response is used, and the sum's residual is confirmed below.
    // That speaks for the response only if no vertex hangs by a faint tie.
    const bool is_even = laplacian_->range().is_even();
    system_.waive_residual(needs_response && is_even ? std::optional(count) : std::nullopt);

    PerColumn scale{};
    std::fill_n(scale.begin(), count, 1);
    AnchoredSystem::Result result = system_.solve(b, x, scale, runtime_);
    Report report{result.converged, result.iterations > 0, result.iterations, 0};
    if (needs_response) take_response(b, x, count);
    if (mean_zero) cancel_sums(b, x);
    // Residuals add up with the columns, so the sum may need a little more work.
    for (int round = 0; mean_zero && report.converged && round < 2; ++round) {
      result = system_.confirm(b, x, scale, result, runtime_);
      report.converged = result.converged;
      report.iterations += result.iterations;
      if (!result.corrected) break;
      cancel_sums(b, x);
    }
    for (int c = 0; c < count; ++c) report.merge({.residual = result.residual[c]});
    report.merge({.residual = result.sum_residual});

    // Without the constraint, whatever lies outside the labels' range is error.
    const auto restored = [&](int column, double centred) {
      const double value = centring_.restored(column, centred);
      return mean_zero ? value : centring_.within_range(column, value);
    };
    runtime_.for_each(x.rows(), [&](Offset i) {
      double* const out = component_.output(Index(i));
      double sum = 0;
      for (int c = 0; c < count; ++c) {
        out[columns[c]] = restored(columns[c], x[i][c]);
        sum += weights[c] * x[i][c];
      }
      if (derived) out[*derived] = restored(*derived, sum);
    });
    return report;
  }

 private:
  // Past the stiffest anchor, holding the labels gives the same answer in double precision.
  double anchor_per_label(double gamma) const {
    const double k = double(component_.labels.size());
    const double anchor = 1 / (k * (gamma * laplacian_->weight_unit()));
    const double stiffest = AnchoredSystem::kStiffestAnchor * laplacian_->range().heaviest;
    return anchor > stiffest ? kHeld : std::max(anchor, 1e-290);
  }

  Buffer<double> count_labels() const {
    Buffer<double> counts(component_.n, 0, runtime_);
    for (const auto& label : component_.labels) ++counts[label.row];
    return counts;
  }

  Buffer<double> anchors() const {
    Buffer<double> result(component_.n, 0, runtime_);
    for (const auto& label : component_.labels) result[label.row] += anchor_;
    return result;
  }

  void take_response(Block& b, Block& x, int column) {
    response_sum_ = column_sums(x, runtime_)[column];
    response_ = Buffer<double>(x.rows());
    runtime_.for_each(x.rows(), [&](Offset i) {
      response_[i] = std::exchange(x[i][column], 0);
      b[i][column] = 0;
    });
  }

  // Adds mu 1 to b, and its response to x, so that each column of x sums to zero.
  void cancel_sums(Block& b, Block& x) const {
    if (response_sum_ == 0) return;  // every vertex is held
    PerColumn mu = column_sums(x, runtime_);
    for (double& sum : mu) sum /= -response_sum_;
    runtime_.for_each(x.rows(), [&](Offset i) {
      for (int c = 0; c < x.width(); ++c) {
        x[i][c] += mu[c] * response_[i];
        b[i][c] += mu[c] * source_;
      }
    });
  }

  const LabelledComponent& component_;
  const Centring& centring_;
  Runtime& runtime_;
  std::shared_ptr<const Laplacian> laplacian_;
  double anchor_;
  double source_;  // stands for the 1 in mu 1, sized so that no response overflows or underflows
  Buffer<double> multiplicities_;
  AnchoredSystem system_;
  Buffer<double> response_;
  double response_sum_ = 0;
};

}  // namespace

Report regularize_first_power(const LabelledComponent& component, double gamma, bool mean_zero,
                              const SolveOptions& options, Runtime& runtime) {
  const int columns = component.columns;
  const Centring centring(component);
  Report report;
  if (centring.is_constant()) {
    component.fill_with_first_label(runtime);
    return report;
  }
  component.focus(runtime, 0, 0);
  FirstPower problem(component, centring, gamma, options, runtime);
  const int width = columns + mean_zero;
  const bool one_less_is_faster = width <= 9 && block_width(width - 1) < block_width(width);
  if (const auto derived =
          one_less_is_faster ? redundant_column(component, centring) : std::nullopt) {
    component.focus(runtime, 0, 1);
    report = problem.solve(0, columns - 1, mean_zero, derived);
  } else {
    for (int first = 0, count; first < columns; first += count) {
      count = std::min(columns - first, kMaxWidth - (mean_zero && first == 0));
      component.focus(runtime, double(first) / columns, double(first + count) / columns);
      report.merge(problem.solve(first, count, mean_zero));
    }
  }
  if (gamma == 0) {
    // Centring and restoring may have cost the labels their last bit.
    for (const auto& [row, values] : component.labels) {
      std::copy_n(values, columns, component.output(row));
    }
  }
  return report;
}

Report leave_one_out_by_first_power(const LabelledComponent& component, double gamma,
                                    bool mean_zero, const SolveOptions& options, Runtime& runtime) {
  const Offset k = std::ssize(component.labels), columns = component.columns;
  std::vector<LabelledComponent::Label> others(component.labels.begin() + 1,
                                               component.labels.end());
  std::vector<double> residuals;
  Report report;
  for (Offset j = 0; j < k; ++j) {
    if (j > 0) others[j - 1] = component.labels[j - 1];
    runtime.report("solving", double(j) / double(k));
    const Runtime::Unreported inner(runtime);
    report.merge(regularize_first_power(component.with_labels(others),
                                        gamma * double(k) / double(k - 1), mean_zero, options,
                                        runtime));
    const auto& [row, values] = component.labels[j];
    for (Offset c = 0; c < columns; ++c) residuals.push_back(values[c] - component.output(row)[c]);
  }
  for (Offset j = 0; j < k; ++j) {
    std::copy_n(&residuals[j * columns], columns, component.output(component.labels[j].row));
  }
  return report;
}

}  // namespace graphreg
