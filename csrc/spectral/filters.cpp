#include "spectral/filters.hpp"

#include "spectral/operator.hpp"

namespace graphreg {
namespace {

// make_map(operator, runtime) returns the function to apply to a component's columns. An isolated
// vertex is multiplied by `at_zero`.
template <class MakeMap>
Buffer<float> by_component(GraphSolver& solver, Signals x, double at_zero, Runtime& runtime,
                           const MakeMap& make_map) {
  const Graph& graph = solver.graph();
  const Offset n = graph.n_vertices();
  Buffer<float> result(n * x.count);
  const auto run = [&](Index component, Runtime& used) {
    const Index start = graph.component_start(component), rows = graph.component(component).n;
    const auto each_entry = [&](Offset first, Offset count, const auto& body) {
      used.for_ranges(count, 1 + 20'000 / rows, [&](Offset begin, Offset end, int) {
        for (Offset c = begin; c < end; ++c) {
          for (Index i = 0; i < rows; ++i) body(i, c, (first + c) * n + graph.vertex_at(start + i));
        }
      });
    };
    std::optional<Operator> a;
    std::function<Dense(DenseIn)> map;
    for_blocks(x.count, [&](Offset first, Offset count) {
      Dense block(rows, count);
      each_entry(first, count, [&](Index i, Offset c, Offset at) { block(i, c) = x.values[at]; });
      if (rows == 1) {
        block *= at_zero;
      } else if (!block.isZero(0)) {
        if (!a) map = make_map(a.emplace(solver.laplacian(component, used), true, used), used);
        block = map(block);
      }
      each_entry(first, count,
                 [&](Index i, Offset c, Offset at) { result[at] = float(block(i, c)); });
    });
  };
  const auto is_large = [&](Index c) {
    return graph.component(c).n > std::min<Offset>(2000, n / 2);
  };
  for (Index c = 0; c < graph.n_components(); ++c) {
    if (is_large(c)) run(c, runtime);
  }
  runtime.for_ranges(graph.n_components(), 16, [&](Offset begin, Offset end, int) {
    Runtime alone;
    for (Index c = Index(begin); c < end; ++c) {
      if (!is_large(c)) run(c, alone);
    }
  });
  return result;
}

}  // namespace

Buffer<float> resolve(GraphSolver& solver, Signals x, double shift, const SolveOptions& options,
                      Runtime& runtime) {
  return by_component(solver, x, 1 / shift, runtime, [&](const Operator& a, Runtime& used) {
    const auto inverse =
        std::make_shared<Inverse>(a, Vector::Constant(a.n(), shift / 2), options, used);
    return [inverse, &used](DenseIn block) -> Dense { return inverse->apply(block, used) / 2; };
  });
}

Buffer<float> filter(GraphSolver& solver, Signals x, const Series& series, Runtime& runtime) {
  double at_zero = 0;
  for (int j = 0; j <= series.degree(); ++j) at_zero += (j % 2 ? -1 : 1) * series.coefficients[j];
  return by_component(solver, x, at_zero, runtime, [&](const Operator& a, Runtime& used) {
    return [&](DenseIn block) { return a.apply(series, block, block.leftCols(0), used); };
  });
}

}  // namespace graphreg
