#include "regularize/fit.hpp"

namespace graphreg {

Fit::Fit(const LabelledComponent& component, const Centring& centring, double gamma, bool zero_mean)
    : log_noise(std::log(double(component.labels.size())) + std::log(gamma)), mean_zero(zero_mean) {
  Buffer<Index> slots(component.n, -1);
  for (const auto& label : component.labels) {
    if (slots[label.row] >= 0) continue;
    slots[label.row] = k();
    rows.push_back(label.row);
  }
  counts = Vector::Zero(k());
  targets = Dense::Zero(k(), component.columns);
  for (const auto& [row, values] : component.labels) {
    ++counts[slots[row]];
    for (int c = 0; c < component.columns; ++c)
      targets(slots[row], c) += centring.centred(c, values[c]);
  }
  targets.array().colwise() /= counts.array();
}

double Fit::size_of(DenseIn change) const {
  if (change.size() == 0) return 0;
  return is_iterated() ? largest_entry(output_scales.asDiagonal() * change) : largest_entry(change);
}

double Fit::relative(double error, DenseIn values) const {
  const double allowed = allowance(values);
  return allowed == INFINITY || std::isnan(error) ? INFINITY : error / allowed;
}

double Fit::by_rows(DenseIn errors, DenseIn values) const {
  Vector sizes = values.cwiseAbs().rowwise().maxCoeff();
  sizes = sizes.cwiseMax(is_iterated() ? Vector(output_scales.cwiseInverse())
                                       : Vector::Ones(sizes.size()));
  return largest_entry(errors.array().colwise() / sizes.array());
}

double Fit::imbalance(const Vector& null_vector, DenseIn values) const {
  if (!mean_zero) return 0;
  return largest_entry(null_vector.transpose() * values) /
         null_vector.dot(values.cwiseAbs().rowwise().maxCoeff().cwiseMax(1));
}

Fit Fit::without(Index j) const {
  std::vector<Index> others(k());
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + j);
  Fit result = *this;
  result.rows.erase(result.rows.begin() + j);
  result.counts = counts(others);
  result.targets = targets(others, Eigen::all).rowwise() + targets.row(j) / result.counts.sum();
  return result;
}

Report deliver(const Attempt& attempt, const Fit& fit, const Centring& centring,
               const LabelledComponent& component, Runtime& runtime) {
  runtime.for_each(component.n, [&](Offset i) {
    double* const out = component.output(Index(i));
    const double scale = fit.is_iterated() ? fit.output_scales[i] : 1;
    for (int c = 0; c < component.columns; ++c) {
      out[c] =
          attempt.values.size() == 0 ? NAN : centring.restored(c, scale * attempt.values(i, c));
    }
  });
  if (fit.log_noise == -INFINITY) {
    for (const auto& [row, values] : component.labels) {
      std::copy_n(values, component.columns, component.output(row));
    }
  }
  return attempt.report;
}

}  // namespace graphreg
