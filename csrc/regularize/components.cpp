#include "regularize/components.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "graph/invalid_edge.hpp"

namespace graphreg {
namespace {

// Entries times columns below which a component is not worth sharing between threads.
constexpr Offset kSmallWork = 50'000;

// The labels, grouped by component and otherwise in the order given.
struct GroupedLabels {
  GroupedLabels(const Graph& graph, const Labels& given, Runtime& runtime)
      : starts(Offset(graph.n_components()) + 1, 0), labels(given.count) {
    Buffer<Index> components(given.count);
    runtime.for_each(given.count, [&](Offset k) {
      if (!is_vertex(given.vertices[k], graph.n_vertices())) {
        throw std::invalid_argument(message("vertices[", k, "] is not a vertex"));
      }
      components[k] = graph.component_at(graph.position_of(given.vertices[k]));
    });
    for (const Index component : components) ++starts[component];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Offset k = given.count - 1; k >= 0; --k) {
      const Index row = graph.position_of(given.vertices[k]) - graph.component_start(components[k]);
      labels[--starts[components[k]]] = {row, given.values + k * given.columns};
    }
  }

  std::span<const LabelledComponent::Label> of(Index component) const {
    return {labels.data() + starts[component], labels.data() + starts[component + 1]};
  }

  Buffer<Offset> starts;
  Buffer<LabelledComponent::Label> labels;
};

}  // namespace

void Report::merge(const Report& other) {
  converged &= other.converged;
  used_cg |= other.used_cg;
  error = std::max(error, other.error);
  refused_seconds = std::max(refused_seconds, other.refused_seconds);
  iterations_to_allow = std::max(iterations_to_allow, other.iterations_to_allow);
  iterations = std::max(iterations, other.iterations);
  if (std::isnan(other.residual) || other.residual > residual) residual = other.residual;
}

LabelledComponent::LabelledComponent(GraphSolver& solver, Index component,
                                     std::span<const Label> component_labels, int value_columns,
                                     double* output)
    : n(solver.graph().component(component).n),
      columns(value_columns),
      labels(component_labels),
      solver_(solver),
      component_(component),
      start_(solver.graph().component_start(component)),
      output_(output) {}

void LabelledComponent::focus(Runtime& runtime, double begin, double end) const {
  const double all = solver_.graph().n_vertices();
  runtime.focus((start_ + begin * n) / all, (start_ + end * n) / all);
}

Filled fill_components(GraphSolver& solver, const Labels& labels, Runtime& runtime,
                       const std::function<Report(const LabelledComponent&, Runtime&)>& method) {
  const Graph& graph = solver.graph();
  const Offset n = graph.n_vertices();
  require_memory(8.0 * double(n) * labels.columns,
                 message("An answer of ", n, " rows and ", labels.columns, " columns"));
  const GroupedLabels grouped(graph, labels, runtime);
  Filled filled{Buffer<double>(n * labels.columns), Buffer<bool>(n, true, runtime), {}};
  const auto run = [&](Index c, Runtime& used) {
    return method({solver, c, grouped.of(c), labels.columns, filled.values.data()}, used);
  };

  std::vector<Index> small;
  for (Index c = 0; c < graph.n_components(); ++c) {
    if (grouped.of(c).empty()) {
      for (Index p = graph.component_start(c); p < graph.component_start(c + 1); ++p) {
        filled.reached[graph.vertex_at(p)] = false;
        std::fill_n(&filled.values[Offset(graph.vertex_at(p)) * labels.columns], labels.columns,
                    NAN);
      }
    } else if (2 * Offset(graph.component(c).n) < n &&
               graph.component(c).entries() * (1 + labels.columns / 8) < kSmallWork) {
      small.push_back(c);
    } else {
      runtime.keeping_threads(graph.component(c).entries() * labels.columns > 4 * kSmallWork,
                              [&] { filled.report.merge(run(c, runtime)); });
    }
  }
  std::vector<Report> reports(runtime.threads());
  runtime.for_tasks(Offset(small.size()), [&](Offset k, int thread) {
    Runtime alone(1, [&](const char*, double) { runtime.poll(); });
    reports[thread].merge(run(small[k], alone));
  });
  for (const Report& report : reports) filled.report.merge(report);
  return filled;
}

}  // namespace graphreg
