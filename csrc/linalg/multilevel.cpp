#include "linalg/multilevel.hpp"

#include <atomic>
#include <cmath>

namespace graphreg {
namespace {

constexpr float kDominant = 0.3f;  // an anchor this share of the degree needs no coarser level

double work_of(const Level& level) { return pass_work(level.n, level.entries); }

}  // namespace

MultilevelCg::MultilevelCg(std::shared_ptr<const Hierarchy> hierarchy, const double* anchors,
                           Runtime& runtime)
    : hierarchy_(std::move(hierarchy)) {
  const auto& levels = hierarchy_->levels;
  const Level& top = levels[0];
  Buffer<float> excess(top.size);
  runtime.for_each(top.size, [&](Offset i) {
    excess[i] = float(i < top.n ? anchors[top.source_of[i]] / hierarchy_->unit : kHeld);
  });
  while (add_stage(std::move(excess), runtime)) excess = coarse_excess(runtime);
  plan_cycle(kLightCycle);
}

// A level gets a second step where the cycle's cost still falls geometrically with depth.
void MultilevelCg::plan_cycle(double cost_decay) {
  double visits = 1, allowance = work_of(*stages_[0].level);
  for (Stage& stage : std::span(stages_).subspan(1)) {
    allowance *= cost_decay;
    const bool affordable = 2 * visits * work_of(*stage.level) <= allowance;
    stage.takes_two_steps = stage.level->entries > 0 && affordable;
    if (stage.takes_two_steps) visits *= 2;
  }
}

MultilevelCg MultilevelCg::twin() const {
  MultilevelCg result;
  result.hierarchy_ = hierarchy_;
  for (const Stage& stage : stages_) {
    Stage& copy = result.stages_.emplace_back();
    copy.level = stage.level;
    copy.view = stage.view;
    copy.takes_two_steps = stage.takes_two_steps;
    copy.tallies = stage.tallies;
  }
  return result;
}

// Returns whether any row is left for a further level.
bool MultilevelCg::add_stage(Buffer<float> excess, Runtime& runtime) {
  const Level& level = hierarchy_->levels[stages_.size()];
  const Level* const coarse = level.entries > 0 ? &level + 1 : nullptr;
  Stage& stage = stages_.emplace_back();
  stage.level = &level;
  stage.excess = std::move(excess);
  stage.inverse_diagonal = Buffer<float>(level.size);
  stage.parents = Buffer<Index>(level.size);
  stage.tallies.resize(level.parts.size());
  stage.view = {level.size,          level.stride,        level.slices.data(),
                level.steps.data(),  stage.excess.data(), stage.inverse_diagonal.data(),
                stage.parents.data()};
  std::atomic<bool> any_coarsened = false;
  level.parts.run(runtime, [&](Range rows, Offset part) {
    bool any = false;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const float diagonal = level.relaxed_degree(i) + stage.excess[i];
      stage.inverse_diagonal[i] = diagonal > 1e-30f ? 1 / diagonal : 0;
      const bool coarsened = stage.excess[i] < kDominant * level.degrees[i];
      if (coarse) stage.parents[i] = coarsened ? level.parents[i] : coarse->sink(part);
      any |= coarsened;
      if (stage.excess[i] == kHeld) stage.excess[i] = 0;
    }
    if (any) any_coarsened = true;
  });
  return any_coarsened;
}

Buffer<float> MultilevelCg::coarse_excess(Runtime& runtime) const {
  const Stage& stage = stages_.back();
  const Level &level = *stage.level, &coarse = hierarchy_->levels[stages_.size()];
  // A copy before the first row serves the edges between parts, as in CgVectors.
  Buffer<bool> flags(2 * Offset(level.stride));
  bool* const left_out = flags.data() + level.stride;
  left_out[level.size] = false;
  Buffer<bool> borders_on_them(level.slices.size() + 1, false);
  level.parts.run(runtime, [&](Range rows, Offset part) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      flags[i] = left_out[i] = stage.parents[i] == coarse.sink(part);
      if (!left_out[i]) continue;
      for (const EdgeStep& step : level.steps_of(i)) {
        const Index to = step.to[i % kSliceRows], row = to < 0 ? to + level.stride : to;
        bool* const borders = &borders_on_them[row / kSliceRows];
        if (!__atomic_load_n(borders, __ATOMIC_RELAXED)) {
          __atomic_store_n(borders, true, __ATOMIC_RELAXED);
        }
      }
    }
  });

  // An aggregate stays held unless it has a member that is not left out.
  Buffer<float> excess(coarse.stride, float(kHeld), runtime);
  const auto add = [&](Index i, float more) {
    excess[i] = (excess[i] == kHeld ? 0 : excess[i]) + more;
  };
  level.parts.run(runtime, [&](Range rows, Offset) {
    for (Index first = rows.begin; first < rows.end; first += kSliceRows) {
      float sums[kSliceRows];
      std::copy_n(&stage.excess[first], kSliceRows, sums);
      if (borders_on_them[first / kSliceRows]) {
        for (const EdgeStep& step : level.steps_of(first)) {
          for (Index k = 0; k < kSliceRows; ++k) sums[k] += step.weight[k] * left_out[step.to[k]];
        }
      }
      for (Index k = 0; k < kSliceRows; ++k) add(stage.parents[first + k], sums[k]);
    }
  });
  for (Offset part = 0; part < level.parts.size(); ++part) {
    const float shared = excess[coarse.stand_in(part)];
    if (shared != kHeld) add(level.shared_parents[part], shared);
  }
  return excess;
}

void MultilevelCg::allocate(int width) {
  width_ = 0;  // in case there is no memory
  for (Stage& stage : stages_) {
    const Offset stride = Offset(stage.level->stride) * width;
    stage.workspace = Buffer<float>(6 * stride);
    const auto vector = [&](int k) { return stage.workspace.data() + k * stride; };
    stage.vectors = {vector(0), vector(1), vector(2), vector(3), vector(4), vector(5)};
    // The zero row and the sinks keep this value.
    for (float* const cleared : {stage.vectors.z, stage.vectors.x}) {
      std::fill(cleared + Offset(stage.level->size) * width, cleared + stride, 0);
    }
  }
  width_ = width;
}

void MultilevelCg::start(const double* b, int pitch, const PerColumn& b_unit, Range columns,
                         Runtime& runtime) {
  columns_ = columns;
  const int width = columns.end - columns.begin;
  kernels_ = &GRAPHREG_DISPATCH(cycle_kernels_of_width)(width);
  if (kernels_->width != width_) allocate(kernels_->width);
  Stage& top = stages_[0];
  const Level& level = *top.level;
  PerColumn scale;
  for (int c = 0; c < width; ++c) scale[c] = 1 / b_unit[columns.begin + c];
  level.parts.run(runtime, [&](Range rows, Offset) {
    kernels_->narrow({rows.begin, std::min(rows.end, level.n)}, level.source_of.data(),
                     b + columns.begin, pitch, scale.data(), top.vectors.r);
  });
  std::fill_n(top.vectors.r + Offset(level.n) * width_, (level.size - level.n) * width_, 0);
  top.first_step = true;
}

void MultilevelCg::add_solution(const PerColumn& x_unit, Block& x, Runtime& runtime) const {
  const Stage& top = stages_[0];
  runtime.for_ranges(x.rows(), 1 << 13, [&](Offset begin, Offset end, int) {
    kernels_->widen_add({Index(begin), Index(end)}, top.level->position_of.data(), top.vectors.x,
                        &x_unit[columns_.begin], x[0] + columns_.begin, x.width());
  });
}

void MultilevelCg::step(Step& step, Runtime& runtime) {
  Stage& top = stages_[0];
  const Move move = find_move(0, runtime);
  advance(top, move, runtime);
  const auto fill = [&](PerColumn& all, const PerColumn& own) {
    std::copy_n(own.begin(), columns_.end - columns_.begin, all.begin() + columns_.begin);
  };
  fill(step.energy_gained, move.energy_gained);
  fill(step.residual_squared, total(top.tallies, &Tally::first));
  fill(step.largest_change, largest(top.tallies, &Tally::second));
  fill(step.largest_x, largest(top.tallies, &Tally::third));
}

MultilevelCg::Move MultilevelCg::find_move(std::size_t depth, Runtime& runtime) {
  precondition(depth, runtime);
  Stage& stage = stages_[depth];
  Move move{};
  move.first = std::exchange(stage.first_step, false);
  stage.level->parts.run(runtime, [&](Range rows, Offset part) {
    kernels_->apply(stage.view, rows, stage.vectors, move.first, stage.tallies[part] = {});
  });
  const PerColumn z_r = total(stage.tallies, &Tally::first);
  const PerColumn z_az = total(stage.tallies, &Tally::second);
  const PerColumn z_ap = total(stage.tallies, &Tally::third);
  for (int c = 0; c < width_; ++c) {
    float &alpha = move.alpha[c], &beta = move.beta[c];
    beta = move.first || stage.curvature[c] == 0 ? 0 : float(z_ap[c] / stage.curvature[c]);
    double curvature = z_az[c] - beta * z_ap[c];
    // Where rounding has swallowed the new direction, the search starts afresh along z.
    if (!(curvature > 1e-5 * std::abs(z_az[c]))) {
      beta = 0;
      curvature = z_az[c] > 0 ? z_az[c] : 0;
    }
    alpha = curvature == 0 ? 0 : float(z_r[c] / curvature);
    stage.curvature[c] = curvature;
    move.energy_gained[c] = alpha * z_r[c];
  }
  return move;
}

void MultilevelCg::advance(Stage& stage, const Move& move, Runtime& runtime) {
  stage.level->parts.run(runtime, [&](Range rows, Offset part) {
    kernels_->advance(rows, stage.vectors, move.alpha, move.beta, move.first,
                      stage.tallies[part] = {});
  });
}

// z = M^-1 r.
void MultilevelCg::precondition(std::size_t depth, Runtime& runtime) {
  const Stage& stage = stages_[depth];
  const Level& level = *stage.level;
  float* const coarse_x = depth + 1 < stages_.size() ? solve_coarser(depth, runtime) : nullptr;
  level.parts.run(runtime, [&](Range rows, Offset part) {
    if (coarse_x) {
      std::copy_n(row(coarse_x, level.shared_parents[part]), width_,
                  row(coarse_x, stages_[depth + 1].level->stand_in(part)));
    }
    kernels_->prolong(stage.view, rows, stage.vectors, coarse_x);
  });
  level.smooth(*kernels_, stage.view, stage.vectors, runtime);
  // Tiny levels are visited too often to read the clock.
  if (level.entries > 10'000) runtime.poll();
}

// Sums r over the aggregates, and returns the next level's rough solution for that.
float* MultilevelCg::solve_coarser(std::size_t depth, Runtime& runtime) {
  const Stage& stage = stages_[depth];
  Stage& coarse = stages_[depth + 1];
  const Parts& parts = stage.level->parts;
  float* const r = coarse.vectors.r;
  coarse.level->parts.run(
      runtime, [&](Range rows, Offset) { std::fill(row(r, rows.begin), row(r, rows.end), 0); });
  parts.run(runtime, [&](Range rows, Offset part) {
    std::fill(row(r, coarse.level->stand_in(part)), row(r, coarse.level->sink(part) + 1), 0);
    kernels_->restrict_residual(stage.view, rows, stage.vectors, r);
  });
  for (Offset part = 1; part < parts.size(); ++part) {
    float* const shared = row(r, stage.level->shared_parents[part]);
    std::transform(shared, shared + width_, row(r, coarse.level->stand_in(part)), shared,
                   std::plus());
  }

  if (!coarse.takes_two_steps) {
    precondition(depth + 1, runtime);
    return coarse.vectors.z;
  }
  coarse.first_step = true;
  advance(coarse, find_move(depth + 1, runtime), runtime);
  const Move move = find_move(depth + 1, runtime);
  coarse.level->parts.run(runtime, [&](Range rows, Offset) {
    kernels_->conclude(rows, coarse.vectors, move.alpha, move.beta);
  });
  return coarse.vectors.x;
}

}  // namespace graphreg
