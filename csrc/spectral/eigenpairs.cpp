#include "spectral/eigenpairs.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "spectral/spectrum.hpp"

namespace graphreg {
namespace {

// A second eigenvalue this far under the largest has lost digits, unless solves found it.
constexpr double kFaint = 1e-7;

std::optional<Eigenpairs> of_component(GraphSolver& solver, Index component, Index count,
                                       bool normalized, const SolveOptions& options,
                                       Runtime& runtime) {
  if (solver.graph().component(component).n == 1) return {{Vector::Zero(1), Dense::Ones(1, 1)}};
  const Operator a(solver.laplacian(component, runtime), normalized, runtime);
  count = std::min(count, a.n());
  std::optional<Spectrum> spectrum(a);
  if (!spectrum->grow(count, options, runtime) &&
      (count == 2 || !spectrum.emplace(a).grow_by_solves(count, options, runtime, true))) {
    return std::nullopt;
  }
  if (count == 2 && spectrum->values[1] < kFaint && !spectrum->is_from_solves &&
      !spectrum.emplace(a).grow_by_solves(count, options, runtime)) {
    return std::nullopt;
  }
  return {
      {spectrum->values.head(count) * std::exp(a.log_unit()), spectrum->vectors.leftCols(count)}};
}

}  // namespace

LowEigenpairs low_eigenpairs(GraphSolver& solver, Index count, bool normalized,
                             const SolveOptions& options, Runtime& runtime) {
  const Graph& graph = solver.graph();
  const Offset n = graph.n_vertices();
  if (count < 1 || count > n) throw std::invalid_argument("count must be from 1 to n");
  require_memory(24.0 * double(n) * count, message(count, " eigenvectors of length ", n));
  const Index components = std::min(count, graph.n_components());
  std::vector<Eigenpairs> spectra;
  std::vector<std::tuple<double, Index, Index>> candidates;
  for (Index c = 0; c < components; ++c) {
    auto pairs = of_component(solver, c, 1 + count - components, normalized, options, runtime);
    if (!pairs) return {{}, {}, false};
    for (Index j = 0; j < pairs->values.size(); ++j)
      candidates.emplace_back(pairs->values[j], j, c);
    spectra.push_back(std::move(*pairs));
    runtime.poll();
  }
  std::ranges::sort(candidates);

  LowEigenpairs result{Buffer<double>(count), Buffer<double>(n * count, 0)};
  std::vector<double> signs(count);
  runtime.for_tasks(count, [&](Offset k, int) {
    const auto [value, j, c] = candidates[k];
    result.values[k] = value;
    signs[k] =
        spectra[c].vectors.col(j).maxCoeff() >= -spectra[c].vectors.col(j).minCoeff() ? 1 : -1;
  });
  runtime.for_ranges(n, 512, [&](Offset begin, Offset end, int) {
    for (Index k = 0; k < count; ++k) {
      const auto [value, j, c] = candidates[k];
      const Offset start = graph.component_start(c), stop = graph.component_start(c + 1);
      for (Offset p = std::max(begin, start); p < std::min(end, stop); ++p) {
        result.vectors[Offset(graph.vertex_at(Index(p))) * count + k] =
            signs[k] * spectra[c].vectors(p - start, j);
      }
    }
  });
  return result;
}

}  // namespace graphreg
