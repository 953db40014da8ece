#include "spectral/tall_products.hpp"

#include "base/lanes.hpp"

namespace graphreg::GRAPHREG_ISA {
namespace {

constexpr int kLanes = kVectorBytes / int(sizeof(double));
// A tile is this many columns of each matrix, and fills about half of the registers.
constexpr int kTileOfA = 4, kTileOfB = kVectorBytes == 64 ? 4 : 2;
constexpr Offset kRowsAtOnce = 1024;

template <int N>
struct Count {};

// Runs body(first, Count) over [begin, end): in steps of N, and then of 1.
template <int N, class Body>
void in_steps(Offset begin, Offset end, const Body& body) {
  for (; begin + N <= end; begin += N) body(begin, Count<N>());
  for (; begin < end; ++begin) body(begin, Count<1>());
}

template <int A, int B, int L>
void inner_tile(Offset rows, const double* a, Offset a_stride, const double* b, Offset b_stride,
                double* small, Offset small_stride) {
  using Part = Lanes<double, L>;
  Part sums[A][B] = {};
  for (Offset i = 0; i < rows; i += L) {
    for (int p = 0; p < A; ++p) {
      const Part left = Part::load(a + p * a_stride + i);
      for (int q = 0; q < B; ++q) sums[p][q] += left * Part::load(b + q * b_stride + i);
    }
  }
  for (int p = 0; p < A; ++p) {
    for (int q = 0; q < B; ++q) {
      double lanes[L], sum = 0;
      sums[p][q].store(lanes);
      for (const double lane : lanes) sum += lane;
      small[p + q * small_stride] += sum;
    }
  }
}

template <int A, int B, int L>
void combination_tile(Offset rows, const double* a, Offset a_stride, const double* small,
                      Offset small_stride, double* c, Offset c_stride) {
  using Part = Lanes<double, L>;
  Part factors[A][B];
  for (int p = 0; p < A; ++p) {
    for (int q = 0; q < B; ++q) factors[p][q] = Part::all(small[p + q * small_stride]);
  }
  for (Offset i = 0; i < rows; i += L) {
    Part sums[B];
    for (int q = 0; q < B; ++q) sums[q] = Part::load(c + q * c_stride + i);
    for (int p = 0; p < A; ++p) {
      const Part left = Part::load(a + p * a_stride + i);
      for (int q = 0; q < B; ++q) sums[q] += left * factors[p][q];
    }
    for (int q = 0; q < B; ++q) sums[q].store(c + q * c_stride + i);
  }
}

// Runs tile(first row, rows, lanes, column of a, count, column of b, count) over the whole product.
template <class Tile>
void for_tiles(Offset rows, Offset a_columns, Offset b_columns, const Tile& tile) {
  const auto sweep = [&](Offset first, Offset length, auto lanes) {
    in_steps<kTileOfA>(0, a_columns, [&](Offset p, auto of_a) {
      in_steps<kTileOfB>(
          0, b_columns, [&](Offset q, auto of_b) { tile(first, length, lanes, p, of_a, q, of_b); });
    });
  };
  const Offset whole = rows / kLanes * kLanes;
  for (Offset first = 0; first < whole; first += kRowsAtOnce) {
    sweep(first, whole - first < kRowsAtOnce ? whole - first : kRowsAtOnce, Count<kLanes>());
  }
  if (whole < rows) sweep(whole, rows - whole, Count<1>());
}

}  // namespace

void add_inner_products(Offset rows, Columns<const double> a, Columns<const double> b,
                        double* small) {
  for_tiles(rows, a.count, b.count,
            [&]<int L, int A, int B>(Offset first, Offset length, Count<L>, Offset p, Count<A>,
                                     Offset q, Count<B>) {
              inner_tile<A, B, L>(length, a.data + first + p * a.stride, a.stride,
                                  b.data + first + q * b.stride, b.stride, small + p + q * a.count,
                                  a.count);
            });
}

void add_combinations(Offset rows, Columns<const double> a, const double* small,
                      Columns<double> c) {
  for_tiles(rows, a.count, c.count,
            [&]<int L, int A, int B>(Offset first, Offset length, Count<L>, Offset p, Count<A>,
                                     Offset q, Count<B>) {
              combination_tile<A, B, L>(length, a.data + first + p * a.stride, a.stride,
                                        small + p + q * a.count, a.count,
                                        c.data + first + q * c.stride, c.stride);
            });
}

}  // namespace graphreg::GRAPHREG_ISA
