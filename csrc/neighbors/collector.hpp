#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "neighbors/points.hpp"

namespace graphreg {

// For sections of a few instructions, where a mutex would cost more than the work.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

// What a search is for. It is offered every point within a query's reach, and perhaps others.
// Reaches are squared distances that never grow; a negative one excuses the query.
class Collector {
 public:
  virtual ~Collector() = default;

  virtual double reach(Index query) const = 0;
  // Any thread may offer to any query.
  virtual void offer(Index query, Index point, double squared, int thread) = 0;
  // If not null, a group for each point, and only a query's nearest in another group is wanted.
  virtual const Index* groups() const { return nullptr; }
};

// Each query's k nearest points so far, ordered by distance and then by index. The result does not
// depend on the order of the offers, or on their being repeated.
class NearestLists final : public Collector {
 public:
  static constexpr Index kNobody = std::numeric_limits<Index>::max();

  NearestLists(Index n, Index length, Runtime& runtime);

  double reach(Index query) const override {
    double last;
    __atomic_load(&squared[(query + Offset(1)) * k - 1], &last, __ATOMIC_RELAXED);
    return last;
  }
  void offer(Index query, Index point, double distance, int thread = 0) override;

  // A copy with at most `length` points in each list.
  NearestLists first(Index length, Runtime& runtime) const;

  Index queries, k;
  Buffer<Index> indices;
  Buffer<double> squared;

 private:
  std::vector<SpinLock> locks_;
};

}  // namespace graphreg
