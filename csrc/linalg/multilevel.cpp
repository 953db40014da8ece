#include "linalg/multilevel.hpp"

#include <atomic>
#include <cmath>

namespace graphreg {
namespace {

constexpr double kCostDecay = 0.75;  // each level's share of a cycle, against the one above
constexpr float kDominant = 2;       // an anchor this many times the degree needs no coarser level

}  // namespace

MultilevelCg::MultilevelCg(std::shared_ptr<const Hierarchy> hierarchy, const double* anchors,
                           Runtime& runtime)
    : hierarchy_(std::move(hierarchy)) {
  const auto& levels = hierarchy_->levels;
  Buffer<float> excess(levels[0].n);
  runtime.for_each(levels[0].n, [&](Offset i) { excess[i] = float(anchors[i] / unit()); });
  while (add_stage(std::move(excess), runtime)) excess = coarse_excess(runtime);

  // A level gets a second step where the cycle's cost still falls geometrically with depth.
  double visits = 1, allowance = levels[0].work();
  for (std::size_t depth = 1; depth < stages_.size(); ++depth) {
    allowance *= kCostDecay;
    if (levels[depth].entries > 0 && 2 * visits * levels[depth].work() <= allowance) {
      stages_[depth].steps_per_visit = 2;
      visits *= 2;
    }
  }
}

// Returns whether any row is left for a further level.
bool MultilevelCg::add_stage(Buffer<float> excess, Runtime& runtime) {
  const std::size_t depth = stages_.size();
  const Level& level = hierarchy_->levels[depth];
  Stage& stage = stages_.emplace_back();
  stage.excess = std::move(excess);
  stage.inverse_diagonal = Buffer<float>(level.n);
  stage.coarsened = Buffer<bool>(level.n);
  stage.tallies.resize(level.parts.size());
  stage.view = {
      level.starts.data(),           level.runs.data(),     level.edges.data(), stage.excess.data(),
      stage.inverse_diagonal.data(), stage.coarsened.data()};
  std::atomic<bool> any_coarsened = false;
  level.for_parts(runtime, [&](Range rows, Offset) {
    bool any = false;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const float diagonal = level.degrees[i] + level.damping[i] + stage.excess[i];
      stage.inverse_diagonal[i] = diagonal > 1e-30f ? 1 / diagonal : 0;
      any |= stage.coarsened[i] = stage.excess[i] < kDominant * level.degrees[i];
      if (stage.excess[i] == kHeld) stage.excess[i] = 0;
    }
    if (any) any_coarsened = true;
  });
  return any_coarsened;
}

Buffer<float> MultilevelCg::coarse_excess(Runtime& runtime) const {
  const Stage& stage = stages_.back();
  const Level& level = hierarchy_->levels[stages_.size() - 1];
  const Aggregates& aggregates = hierarchy_->aggregates[stages_.size() - 1];
  // Going out from the rows left behind costs nothing when they are few.
  Buffer<float> passed_down(level.n);
  std::copy(stage.excess.begin(), stage.excess.end(), passed_down.begin());
  for (Index i = 0; i < level.n; ++i) {
    if (stage.coarsened[i]) continue;
    for (const Edge& edge : level.row(i)) passed_down[edge.to] += edge.weight;
  }
  Buffer<float> excess(aggregates.count);
  runtime.for_each(aggregates.count, [&](Offset i) {
    float sum = 0;
    bool any = false;
    for (Index m = aggregates.member_starts[i]; m < aggregates.member_starts[i + 1]; ++m) {
      if (!stage.coarsened[aggregates.members[m]]) continue;
      sum += passed_down[aggregates.members[m]];
      any = true;
    }
    excess[i] = any ? sum : float(kHeld);
  });
  return excess;
}

void MultilevelCg::start(float* right_side, int width) {
  if (width != width_) {
    for (std::size_t depth = 0; depth < stages_.size(); ++depth) {
      Stage& stage = stages_[depth];
      // The odd number of cache lines keeps the vectors out of each other's cache sets.
      const Offset stride = ((Offset(hierarchy_->levels[depth].n) * width + 15) / 16 | 1) * 16;
      stage.workspace = Buffer<float>((depth == 0 ? 5 : 6) * stride);
      const auto vector = [&](int k) { return stage.workspace.data() + k * stride; };
      stage.vectors = {vector(0), vector(5), vector(1), vector(2), vector(3), vector(4)};
    }
    kernels_ = &kernels_for(width);
    width_ = width;
  }
  stages_[0].vectors.r = right_side;
  stages_[0].first_step = true;
}

MultilevelCg::Step MultilevelCg::step_on(std::size_t depth, Runtime& runtime) {
  precondition(depth, runtime);
  Stage& stage = stages_[depth];
  const Level& level = hierarchy_->levels[depth];
  const bool first = std::exchange(stage.first_step, false);
  level.for_parts(runtime, [&](Range rows, Offset part) {
    kernels_->apply(stage.view, rows, stage.vectors, first, stage.tallies[part] = {});
  });
  const PerColumn z_r = total(stage.tallies, &Tally::first);
  const PerColumn z_az = total(stage.tallies, &Tally::second);
  const PerColumn z_ap = total(stage.tallies, &Tally::third);

  Step step{};
  float alpha[kMaxWidth], beta[kMaxWidth];
  for (int c = 0; c < width_; ++c) {
    beta[c] = first || stage.curvature[c] == 0 ? 0 : float(z_ap[c] / stage.curvature[c]);
    double curvature = z_az[c] - beta[c] * z_ap[c];
    // A direction that rounding has swallowed is dropped, and the next step starts afresh.
    if (!(curvature > 1e-5 * std::abs(z_az[c]))) curvature = beta[c] = 0;
    alpha[c] = curvature == 0 ? 0 : float(z_r[c] / curvature);
    stage.curvature[c] = curvature;
    step.energy_gained[c] = alpha[c] * z_r[c];
  }
  level.for_parts(runtime, [&](Range rows, Offset part) {
    kernels_->advance(rows, stage.vectors, alpha, beta, first, stage.tallies[part] = {});
  });
  if (depth == 0) {
    step.residual_squared = total(stage.tallies, &Tally::first);
    step.largest_change = largest(stage.tallies, &Tally::second);
    step.largest_x = largest(stage.tallies, &Tally::third);
  }
  return step;
}

// z = M^-1 r. On the way, az holds the first sweep's result and z its residual.
void MultilevelCg::precondition(std::size_t depth, Runtime& runtime) {
  const Stage& stage = stages_[depth];
  const Level& level = hierarchy_->levels[depth];
  const CgVectors& v = stage.vectors;
  level.for_parts(runtime, [&](Range rows, Offset) {
    kernels_->sweep_forward(stage.view, rows, v.r, v.az, v.z);
  });
  const Index* parents = nullptr;
  const float* correction = nullptr;
  if (depth + 1 < stages_.size()) {
    const Aggregates& aggregates = hierarchy_->aggregates[depth];
    Stage& coarse = stages_[depth + 1];
    if (level.parts.size() > 1) {
      level.for_parts(runtime, [&](Range rows, Offset) {
        kernels_->complete_left(stage.view, rows, v.az, v.z);
      });
    }
    hierarchy_->levels[depth + 1].for_parts(runtime, [&](Range rows, Offset) {
      kernels_->restrict_sum(stage.view, aggregates.member_starts.data(), aggregates.members.data(),
                             rows, v.z, coarse.vectors.r);
    });
    coarse.first_step = true;
    for (int k = 0; k < coarse.steps_per_visit; ++k) step_on(depth + 1, runtime);
    parents = aggregates.parents.data();
    correction = coarse.vectors.x;
  }
  level.for_parts(runtime, [&](Range rows, Offset) {
    kernels_->prolong_add(stage.view, parents, rows, correction, v.az, v.z);
  });
  level.for_parts(runtime, [&](Range rows, Offset) {
    kernels_->sweep_backward(stage.view, rows, v.r, v.az, v.z);
  });
  runtime.poll();
}

}  // namespace graphreg
