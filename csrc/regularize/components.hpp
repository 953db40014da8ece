#pragma once

#include <functional>
#include <span>

#include "linalg/graph_solver.hpp"

// What every method shares: each connected component is a problem of its own.
namespace graphreg {

// `count` vertices in the caller's numbering, repeats allowed, with a row of values for each.
struct Labels {
  Offset count;
  int columns;
  const Index* vertices;
  const double* values;
};

struct Report {
  // Keeps the worst of each.
  void merge(const Report& other);

  bool converged = true;
  bool used_cg = false;
  int iterations = 0;
  double residual = 0;
  double error = 0;  // where a method estimates it, relative to the labels' range
  // Of work that was left undone for its predicted time: that, and a max_iter that allows it.
  double refused_seconds = 0, iterations_to_allow = 0;
};

// A component that has labels, and the place for its part of the answer.
class LabelledComponent {
 public:
  struct Label {
    Index row;
    const double* values;
  };

  LabelledComponent(GraphSolver& solver, Index component, std::span<const Label> component_labels,
                    int value_columns, double* output);

  std::shared_ptr<const Laplacian> laplacian(Runtime& runtime) const {
    return solver_.laplacian(component_, runtime);
  }
  CsrView graph() const { return solver_.graph().component(component_); }
  Index vertex(Index row) const { return solver_.graph().vertex_at(start_ + row); }
  double* output(Index row) const { return output_ + Offset(vertex(row)) * columns; }
  // The answer of every method when all labels agree.
  void fill_with_first_label(Runtime& runtime) const {
    runtime.for_each(n,
                     [&](Offset i) { std::copy_n(labels[0].values, columns, output(Index(i))); });
  }
  LabelledComponent with_labels(std::span<const Label> others) const {
    return {solver_, component_, others, columns, output_};
  }
  // Says how much of this component's work the coming reports cover.
  void focus(Runtime& runtime, double begin, double end) const;

  const Index n;
  const int columns;
  const std::span<const Label> labels;

 private:
  GraphSolver& solver_;
  Index component_, start_;
  double* output_;
};

// A row of values for each vertex, NaN where its component has no label.
struct Filled {
  Buffer<double> values;
  Buffer<bool> reached;
  Report report;
};

// Runs the method on every labelled component: large ones in turn on all threads, and small ones
// side by side.
Filled fill_components(GraphSolver& solver, const Labels& labels, Runtime& runtime,
                       const std::function<Report(const LabelledComponent&, Runtime&)>& method);

}  // namespace graphreg
