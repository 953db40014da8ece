#pragma once

#include <map>

#include "graph/graph.hpp"
#include "linalg/solver.hpp"

namespace graphreg {

// A graph together with the Laplacians of its components, which it keeps between solves.
class GraphSolver {
 public:
  explicit GraphSolver(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

  const Graph& graph() const { return *graph_; }

  std::shared_ptr<const Laplacian> laplacian(Index component, Runtime& runtime) {
    // A tiny one is built again in microseconds, and a million of them would be a leak.
    const CsrView rows = graph_->component(component);
    if (rows.n < 32) return std::make_shared<Laplacian>(rows, runtime);
    std::unique_lock held(lock_);
    if (const auto found = kept_.find(component); found != kept_.end()) return found->second;
    held.unlock();
    auto built = std::make_shared<Laplacian>(rows, runtime);
    held.lock();
    return kept_.emplace(component, std::move(built)).first->second;
  }

 private:
  std::shared_ptr<const Graph> graph_;
  std::mutex lock_;
  std::map<Index, std::shared_ptr<const Laplacian>> kept_;
};

}  // namespace graphreg
