#pragma once

#include <cmath>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "base/runtime.hpp"
#include "neighbors/row_kernels.hpp"

namespace graphreg {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

enum class Metric { kEuclidean, kCosine };

// The entries of one row, before they are multiplied by `factor`.
struct Row {
  const void* values;
  const Index* columns;  // null if dense
  int size;
  double factor;
};

// A borrowed row-major matrix. With `offsets` it is sparse: doubles in sorted rows, without zeros.
struct Features {
  Index rows = 0;
  int dimension = 0;
  Element element = kDouble;
  const void* values = nullptr;
  const Offset* offsets = nullptr;
  const Index* columns = nullptr;

  int element_bytes() const { return element == kByte ? 1 : 4 * element; }

  Row row(Offset r, double factor) const {
    const Offset begin = offsets ? offsets[r] : r * dimension;
    return {static_cast<const char*>(values) + begin * element_bytes(),
            offsets ? columns + begin : nullptr, offsets ? int(offsets[r + 1] - begin) : dimension,
            factor};
  }

  // How many rows make a parallel task of one pass over their entries.
  Offset grain() const {
    return 1 + (1 << 17) / (8 + (offsets ? offsets[rows] / std::max(rows, 1) : Offset(dimension)));
  }
};

// Rows as points of a Euclidean space, so that searches need to know one metric only. Each row is
// multiplied by a factor as it is read: its inverse norm under the cosine metric, and otherwise a
// power of two that keeps squares from overflowing or vanishing. Cheap to copy.
class Points {
 public:
  // Both throw if a row is not finite or has no direction. `name` is the argument to blame.
  Points(const Features& features, Metric metric, const std::string& name, Runtime& runtime);
  Points(const Features& queries, const Points& space, const std::string& name, Runtime& runtime);

  Points subset(std::vector<Index> chosen) const;

  Index size() const { return chosen_ ? Index(chosen_->size()) : features_.rows; }
  int dimension() const { return features_.dimension; }
  bool is_sparse() const { return features_.offsets != nullptr; }
  Metric metric() const { return metric_; }
  Element element() const { return features_.element; }
  int element_bytes() const { return features_.element_bytes(); }
  // No coordinate is larger in magnitude. It is positive.
  double extent() const { return extent_; }
  Offset grain() const { return features_.grain(); }

  Row row(Index i) const {
    const Offset r = chosen_ ? (*chosen_)[i] : i;
    return features_.row(r, inverse_norms_ ? (*inverse_norms_)[r] : factor_);
  }

  // Writes the coordinates that row(i) stores.
  void load(Index i, double* out) const {
    const Row entries = row(i);
    kernels_->widen[element()](entries.values, entries.size, entries.factor, out);
  }
  // The same up to scale, such that points at one place get the same bits.
  void load_canonical(Index i, double* out) const;
  void prefetch(Index i) const;

  // In float64 from the caller's own numbers. Past `reach` it may return any value past `reach`.
  double squared_distance(Index i, const Points& others, Index j, double reach = kInfinity) const {
    const Row a = row(i), b = others.row(j);
    if (is_sparse()) return between_sparse(a, b);
    return kernels_->squared_distance[element()][others.element()](a.values, a.factor, b.values,
                                                                   b.factor, a.size, reach);
  }

  // Between squared distances here and the caller's distances, which are 1 - cos for kCosine.
  double to_distance(double squared) const {
    return metric_ == Metric::kCosine ? std::min(squared / 2, 2.0)
                                      : std::sqrt(squared) * (1 / factor_);
  }
  double to_squared(double distance) const {
    return metric_ == Metric::kCosine ? 2 * distance : (distance * factor_) * (distance * factor_);
  }

 private:
  static double between_sparse(const Row& a, const Row& b);
  void refuse_vanishing_rows(const std::string& name, double largest) const;
  double inspect(const std::string& name, Runtime& runtime);

  Features features_;
  Metric metric_;
  const RowKernels* kernels_ = &GRAPHREG_DISPATCH(row_kernels)();
  double factor_ = 1, extent_ = 1;
  std::shared_ptr<const Buffer<double>> inverse_norms_;
  std::shared_ptr<const std::vector<Index>> chosen_;
};

}  // namespace graphreg
