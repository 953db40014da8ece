#include "pnorm/voltages.hpp"

#include <cmath>
#include <numbers>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "pnorm/certificate.hpp"
#include "pnorm/minimizer.hpp"
#include "regularize/centring.hpp"

namespace graphreg::pnorm {
namespace {

constexpr double kBytesPerEntry = 60;

// One column of one component.
struct Energy {
  double log = -INFINITY, gap = 0;
};

struct ComponentResult {
  std::vector<Energy> energies;
  int linear_iterations = 0;
};

Buffer<bool> held_rows(const LabelledComponent& component) {
  Buffer<bool> held(component.n, false);
  for (const auto& label : component.labels) held[label.row] = true;
  return held;
}

class ComponentSolver {
 public:
  ComponentSolver(const LabelledComponent& component, const Problem& problem,
                  const SolveOptions& options, Answer& answer, Runtime& runtime)
      : component_(component),
        problem_(problem),
        answer_(answer),
        runtime_(runtime),
        centring_(component),
        network_(component.graph(), problem.weight_power, held_rows(component), runtime),
        x_(component.n) {
    if (Offset(component.labels.size()) < component.n) {
      minimizer_.emplace(network_, options, runtime);
    }
  }

  Report solve(int c, ComponentResult& result) {
    const bool varies = centring_.spread(c) > 0;
    Report report;
    set_start(c);
    if (varies && minimizer_) {
      const auto progress = [&](double fraction) {
        const double done = (c + fraction) / component_.columns;
        component_.focus(runtime_, done, done);
      };
      const double known_m = !problem_.start ? 0 : problem_.start_m ? problem_.start_m : problem_.m;
      report.converged = minimizer_->solve(problem_.m, known_m, x_, progress);
      report.used_cg = minimizer_->effort().used_cg;
      report.iterations = minimizer_->effort().steps;
      report.residual = minimizer_->residual();
      result.linear_iterations =
          std::max(result.linear_iterations, minimizer_->effort().linear_iterations);
    }
    runtime_.for_each(component_.n, [&](Offset i) {
      component_.output(Index(i))[c] = centring_.within_range(c, centring_.restored(c, x_[i]));
    });
    for (const auto& [row, values] : component_.labels) component_.output(row)[c] = values[c];
    if (varies) {
      result.energies[c] = minimizer_ ? publish(c, minimizer_->certificate())
                                      : publish(c, {network_, problem_.m, x_, nullptr, runtime_});
    }
    return report;
  }

 private:
  void set_start(int c) {
    runtime_.for_each(component_.n, [&](Offset i) {
      const Offset at = Offset(component_.vertex(Index(i))) * component_.columns + c;
      const bool given = problem_.start && !std::isnan(problem_.start[at]);
      x_[i] = given ? centring_.centred(c, centring_.within_range(c, problem_.start[at])) : 0;
    });
    for (const auto& [row, values] : component_.labels) x_[row] = centring_.centred(c, values[c]);
  }

  Energy publish(int c, const Certificate& certificate) const {
    const double m = problem_.m, log_spread = std::log2(centring_.spread(c));
    const double log_unit = certificate.log_unit + m * (network_.log_weight_unit + log_spread);
    if (problem_.wants_currents) {
      // The unit itself may lie outside the range of a double.
      const double whole = std::floor(log_unit), factor = std::exp2(log_unit - whole);
      const int exponent = int(std::clamp(whole, -4000.0, 4000.0));
      double* const out =
          &answer_.currents[c * answer_.sources.size() + component_.graph().offsets[0]];
      runtime_.for_each(network_.entries(), [&](Offset e) {
        out[e] = std::ldexp(certificate.flow[e] * factor, exponent);
      });
    }
    return {std::log(certificate.energy) + (log_unit + log_spread) * std::numbers::ln2,
            certificate.gap};
  }

  const LabelledComponent& component_;
  const Problem& problem_;
  Answer& answer_;
  Runtime& runtime_;
  Centring centring_;
  Network network_;
  std::optional<Minimizer> minimizer_;
  Voltages x_;
};

void list_edges(const Graph& graph, int columns, Answer& answer, Runtime& runtime) {
  const Offset entries = 2 * graph.n_edges();
  require_memory(20.0 * double(entries) * columns,
                 message("Currents on ", graph.n_edges(), " edges for ", columns, " columns"));
  answer.sources = Buffer<Index>(entries);
  answer.targets = Buffer<Index>(entries);
  answer.currents = Buffer<double>(entries * columns, 0);
  for (Index c = 0; c < graph.n_components(); ++c) {
    const CsrView rows = graph.component(c);
    const Index start = graph.component_start(c);
    for_rows(rows, runtime, [&](Index i, int) {
      for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
        answer.sources[e] = graph.vertex_at(start + i);
        answer.targets[e] = graph.vertex_at(start + rows.columns[e]);
      }
    });
  }
}

// Energies add up over the components, and so do their absolute gaps.
Energy total_energy(const std::map<Index, ComponentResult>& results, int c) {
  double log_unit = -INFINITY, energy = 0, gap = 0;
  for (const auto& [_, result] : results) log_unit = std::max(log_unit, result.energies[c].log);
  if (log_unit == -INFINITY) return {};
  for (const auto& [_, result] : results) {
    const double share = std::exp(result.energies[c].log - log_unit);
    energy += share, gap += share * result.energies[c].gap;
  }
  return {log_unit + std::log(energy), gap / energy};
}

}  // namespace

Answer solve_voltages(GraphSolver& solver, const Labels& labels, const Problem& problem,
                      const SolveOptions& options, Runtime& runtime) {
  Answer answer;
  if (problem.wants_currents) list_edges(solver.graph(), labels.columns, answer, runtime);
  std::mutex lock;
  std::map<Index, ComponentResult> results;  // by first vertex, so that sums have a fixed order

  const auto method = [&](const LabelledComponent& component, Runtime& used) {
    Report report;
    if (Centring(component).is_constant()) {
      component.fill_with_first_label(used);
      return report;
    }
    const Offset entries = component.graph().entries();
    if (entries > 1'000'000) {
      require_memory(kBytesPerEntry * double(entries),
                     message("Newton's method on ", entries / 2, " edges"));
    }
    ComponentResult result{std::vector<Energy>(component.columns)};
    ComponentSolver columns(component, problem, options, answer, used);
    for (int c = 0; c < component.columns; ++c) report.merge(columns.solve(c, result));
    const std::lock_guard held(lock);
    answer.linear_iterations = std::max(answer.linear_iterations, result.linear_iterations);
    results.emplace(component.vertex(0), std::move(result));
    return report;
  };
  answer.filled = fill_components(solver, labels, runtime, method);

  answer.log_energy = Buffer<double>(labels.columns);
  answer.gap = Buffer<double>(labels.columns);
  for (int c = 0; c < labels.columns; ++c) {
    const Energy energy = total_energy(results, c);
    answer.log_energy[c] = energy.log, answer.gap[c] = energy.gap;
  }
  return answer;
}

}  // namespace graphreg::pnorm
