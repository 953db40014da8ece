#include "neighbors/precomputed.hpp"

#include "base/errors.hpp"

namespace graphreg {

Neighbors nearest_in_matrix(const Features& distances, Index k, Runtime& runtime) {
  const Index n = distances.rows;
  const auto widen = GRAPHREG_DISPATCH(row_kernels)().widen[distances.element];
  NearestLists lists(n, k, runtime);
  runtime.for_ranges(n, distances.grain(), [&](Offset begin, Offset end, int) {
    std::vector<double> values;
    for (Index i = Index(begin); i < end; ++i) {
      const Row row = distances.row(i, 1);
      values.resize(row.size);
      widen(row.values, row.size, 1, values.data());
      for (int e = 0; e < row.size; ++e) {
        const Index j = row.columns ? row.columns[e] : e;
        if (j == i || values[e] == kInfinity) continue;
        if (!(values[e] >= 0)) {
          throw std::invalid_argument(message("X[", i, ", ", j, "] is ", values[e], "; with ",
                                              "metric=\"precomputed\", X must hold distances, ",
                                              "which are not negative or NaN"));
        }
        if (values[e] <= lists.reach(i)) lists.offer(i, j, values[e]);
      }
      if (lists.reach(i) == kInfinity) {
        throw std::invalid_argument(message("X: row ", i, " has fewer than k=", k, " finite ",
                                            "distances to other points; pass a smaller k"));
      }
    }
    runtime.report(kSearchStage, double(end) / n);
  });
  return {n, k, std::move(lists.indices), std::move(lists.squared), {}};
}

}  // namespace graphreg
