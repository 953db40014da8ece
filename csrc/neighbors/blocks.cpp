#include "neighbors/blocks.hpp"

#include <numeric>

namespace graphreg {

Blocks::Blocks(const SketchRows& rows, const Membership& members, Index cell_count, Offset size,
               bool split_cells, Runtime& runtime) {
  std::vector<Offset> starts(cell_count + 1);
  for (const Index cell : members.cells) ++starts[cell];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Index> sorted(rows.size());
  for (Offset i = rows.size() - 1; i >= 0; --i) sorted[--starts[members.cells[i]]] = Index(i);
  if (!split_cells) starts = {0, rows.size()};

  for (std::size_t run = 0; run + 1 < starts.size(); ++run) {
    const Offset length = starts[run + 1] - starts[run], parts = (length + size - 1) / size;
    for (Offset part = 0; part < parts; ++part) {
      const Offset begin = std::ssize(ids);
      ids.insert(ids.end(), &sorted[starts[run] + length * part / parts],
                 &sorted[starts[run] + length * (part + 1) / parts]);
      list.push_back({begin, std::ssize(ids)});
      ids.resize(whole_panels(std::ssize(ids)), -1);
    }
  }
  panels = SketchPanels(rows, ids, runtime);
  cells = Buffer<Index>(panels.size());
  own_scores = Buffer<float>(panels.size());
  runtime.for_each(panels.size(), [&](Offset p) {
    cells[p] = ids[p] < 0 ? 0 : members.cells[ids[p]];
    own_scores[p] = ids[p] < 0 ? 0 : members.scores[ids[p]];
  });
}

}  // namespace graphreg
