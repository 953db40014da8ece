#include "spectral/recurrence.hpp"

#include "base/lanes.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

constexpr int kEdgesAhead = 64;

template <int W>
void take_step_of_width(const RecurrenceStep step, Range rows) {
  using Row = Lanes<double, W>;
  const FlushSubnormals flush;
  for (Offset i = rows.begin; i < rows.end; ++i) {
    const Row own = Row::load(step.x + i * W);
    Row flow = Row::all(0);
    for (Offset e = step.offsets[i], end = step.offsets[i + 1]; e < end; ++e) {
      if (W > 8 && e + kEdgesAhead < step.prefetch_end) {
        const double* const later = step.x + Offset(step.columns[e + kEdgesAhead]) * W;
        __builtin_prefetch(later);
        __builtin_prefetch(later + W - 1);
      }
      flow += (own - Row::load(step.x + Offset(step.columns[e]) * W)) * step.weights[e];
    }
    Row sum = flow * (step.product * step.row_scales[i]) + own * step.own;
    if (step.kept != 0) sum += Row::load(step.out + i * W) * step.kept;
    if (step.added != 0) sum += Row::load(step.source + i * W) * step.added;
    sum.store(step.out + i * W);
  }
}

}  // namespace

void take_step(const RecurrenceStep& step, int width, Range rows) {
  switch (width) {
    case 1:
      return take_step_of_width<1>(step, rows);
    case 2:
      return take_step_of_width<2>(step, rows);
    case 4:
      return take_step_of_width<4>(step, rows);
    case 8:
      return take_step_of_width<8>(step, rows);
    case 12:
      return take_step_of_width<12>(step, rows);
    default:
      return take_step_of_width<kMaxWidth>(step, rows);
  }
}

}  // namespace graphreg::GRAPHREG_ISA
