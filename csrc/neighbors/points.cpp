#include "neighbors/points.hpp"

#include <cmath>

#include "base/errors.hpp"

namespace graphreg {

Points::Points(const Features& features, Metric metric, const std::string& name, Runtime& runtime)
    : features_(features), metric_(metric) {
  const double largest = inspect(name, runtime);
  if (metric == Metric::kCosine || largest == 0) return;
  if (largest > 0x1p400) factor_ = std::ldexp(1.0, 400 - std::ilogb(largest));
  if (largest < 0x1p-200) factor_ = std::ldexp(1.0, -100 - std::ilogb(largest));
  extent_ = largest * factor_;
  if (factor_ < 1) refuse_vanishing_rows(name, largest);
}

// Scaling down for a marker such as 1.8e308 would make the distances between ordinary rows zero.
void Points::refuse_vanishing_rows(const std::string& name, double largest) const {
  Index huge = -1, small = -1;
  for (Index i = size() - 1; i >= 0; --i) {
    const double peak = kernels_->largest[element()](row(i).values, row(i).size);
    if (peak == largest) huge = i;
    if (peak > 0 && peak * factor_ < 0x1p-400) small = i;
  }
  if (small < 0) return;
  throw std::invalid_argument(message(
      name, ": row ", huge, " reaches ", largest, ", too far from row ", small,
      " for float64 to hold the distances of both; if that marks a missing value, fill it in"));
}

Points::Points(const Features& queries, const Points& space, const std::string& name,
               Runtime& runtime)
    : features_(queries), metric_(space.metric_) {
  if (dimension() != space.dimension() || is_sparse() != space.is_sparse()) {
    throw std::invalid_argument(message(name, " has ", dimension(), " columns, but the points to ",
                                        "search have ", space.dimension()));
  }
  const double largest = inspect(name, runtime);
  if (metric_ == Metric::kCosine) return;
  factor_ = space.factor_;
  extent_ = std::max(largest * factor_, space.extent_);
  if (extent_ > 0x1p490) {
    throw std::invalid_argument(message(name, " holds ", largest, ", so far from the points to ",
                                        "search that distances overflow; check its units"));
  }
}

// Returns the largest magnitude, and finds the norms if the metric needs them.
double Points::inspect(const std::string& name, Runtime& runtime) {
  const bool cosine = metric_ == Metric::kCosine;
  Buffer<double> inverse_norms(cosine ? size() : 0);
  std::vector<double> largest(runtime.threads());
  runtime.for_ranges(size(), grain(), [&](Offset begin, Offset end, int thread) {
    std::vector<double> wide;
    double top = 0;
    for (Index i = Index(begin); i < end; ++i) {
      const Row entries = row(i);
      const double peak = kernels_->largest[element()](entries.values, entries.size);
      top = std::max(top, peak);
      if (std::isfinite(peak) && !cosine) continue;
      wide.resize(entries.size);
      if (!std::isfinite(peak)) {
        load(i, wide.data());
        int j = 0;
        while (j + 1 < entries.size && std::isfinite(wide[j])) ++j;
        throw std::invalid_argument(message(
            name, "[", i, ", ", is_sparse() ? entries.columns[j] : j, "] is ",
            std::isnan(wide[j]) ? "NaN" : "infinite", "; drop row ", i, " or fill in its value"));
      }
      if (peak < std::numeric_limits<double>::min()) {
        throw std::invalid_argument(message(name, ": row ", i,
                                            " is all zeros, so it has no cosine ",
                                            "distance; drop it, or use metric=\"euclidean\""));
      }
      kernels_->widen[element()](entries.values, entries.size, 1 / peak, wide.data());
      inverse_norms[i] = 1 / peak / std::sqrt(kernels_->squared_norm(wide.data(), entries.size));
    }
    largest[thread] = std::max(largest[thread], top);
  });
  if (cosine) inverse_norms_ = std::make_shared<Buffer<double>>(std::move(inverse_norms));
  return *std::max_element(largest.begin(), largest.end());
}

Points Points::subset(std::vector<Index> chosen) const {
  if (chosen_) {
    for (Index& i : chosen) i = (*chosen_)[i];
  }
  Points result = *this;
  result.chosen_ = std::make_shared<std::vector<Index>>(std::move(chosen));
  return result;
}

void Points::load_canonical(Index i, double* out) const {
  const Row entries = row(i);
  kernels_->widen[element()](entries.values, entries.size, 1, out);
  if (metric_ == Metric::kCosine) {
    // Division rounds correctly, so exact multiples of a row all give the same quotients.
    const double peak = kernels_->largest[element()](entries.values, entries.size);
    for (int j = 0; j < entries.size; ++j) out[j] /= peak;
  }
  if (element() == kByte) return;
  for (int j = 0; j < entries.size; ++j) out[j] += 0.0;  // -0 becomes 0
}

void Points::prefetch(Index i) const {
  constexpr Offset kEnoughToStartTheHardware = 1024;
  const Row entries = row(i);
  const Offset bytes = std::min(Offset(entries.size) * element_bytes(), kEnoughToStartTheHardware);
  for (Offset b = 0; b < bytes; b += 64) {
    __builtin_prefetch(static_cast<const char*>(entries.values) + b);
  }
}

double Points::between_sparse(const Row& a, const Row& b) {
  const auto at = [](const Row& entries, int e) {
    return static_cast<const double*>(entries.values)[e] * entries.factor + 0.0;
  };
  double sum = 0;
  for (int p = 0, q = 0; p < a.size || q < b.size;) {
    const bool in_a = q == b.size || (p < a.size && a.columns[p] <= b.columns[q]);
    const bool in_b = p == a.size || (q < b.size && b.columns[q] <= a.columns[p]);
    const double difference = (in_a ? at(a, p++) : 0) - (in_b ? at(b, q++) : 0);
    sum += difference * difference;
  }
  return sum;
}

}  // namespace graphreg
