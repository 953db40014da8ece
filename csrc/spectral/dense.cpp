#include "spectral/dense.hpp"

#include <cmath>
#include <stdexcept>

#include "base/interruptible.hpp"
#include "spectral/tall_products.hpp"

namespace graphreg {
namespace {

// LAPACK's blocked routines want this much workspace for each row or column.
constexpr int kWorkPerRow = 128;
constexpr Offset kFewColumns = 16;

bool is_long(double operations) { return operations > 1e9; }

// How many rows or columns make a task, if each costs `operations`.
Offset grain(double operations, Offset fewest) {
  return std::max(fewest, Offset(8e6 / (operations + 1)));
}

void tall_product(DenseOut c, double factor, Transpose op, DenseIn a, DenseIn b, double kept) {
  const Columns<const double> tall{a.data(), a.outerStride(), a.cols()};
  if (kept == 0) c.setZero();
  if (op == Transpose::kYes) {
    Dense small = Dense::Zero(c.rows(), c.cols());
    GRAPHREG_DISPATCH(add_inner_products)(a.rows(), tall, {b.data(), b.outerStride(), b.cols()},
                                          small.data());
    c += factor * small;
  } else {
    const Dense small = factor * b;
    GRAPHREG_DISPATCH(add_combinations)(a.rows(), tall, small.data(),
                                        {c.data(), c.outerStride(), c.cols()});
  }
}

// c = factor op(a) b + kept c, where `kept` is 0 or 1.
void general_product(DenseOut c, double factor, Transpose op, DenseIn a, DenseIn b, double kept) {
  if (c.size() == 0) return;
  if (a.rows() >= 256 && b.cols() <= kFewColumns) return tall_product(c, factor, op, a, b, kept);
  const char trans_a = char(op), trans_b = 'N';
  const int m = int(c.rows()), n = int(c.cols()), k = int(b.rows());
  const auto stride = [](const auto& matrix) { return std::max(int(matrix.outerStride()), 1); };
  const int lda = stride(a), ldb = stride(b), ldc = stride(c);
  blas().dgemm(&trans_a, &trans_b, &m, &n, &k, &factor, a.data(), &lda, b.data(), &ldb, &kept,
               c.data(), &ldc);
}

void product_by_rows(DenseOut c, double factor, DenseIn a, DenseIn b, double kept,
                     Runtime& runtime) {
  runtime.for_ranges(a.rows(), grain(2.0 * double(b.size()), b.cols() <= kFewColumns ? 1024 : 256),
                     [&](Offset begin, Offset end, int) {
                       general_product(c.middleRows(begin, end - begin), factor, Transpose::kNo,
                                       a.middleRows(begin, end - begin), b, kept);
                     });
}

// x = op(T)^-1 x, where T is the "L"ower or "U"pper triangle, with a "U"nit diagonal or "N"ot.
void substitute(const Dense& matrix, const char* triangle, const char* diagonal, Transpose op,
                DenseOut x, Runtime& runtime) {
  const char trans = char(op);
  const int n = int(matrix.rows()), stride = int(x.outerStride());
  const double one = 1;
  runtime.for_ranges(x.cols(), grain(double(n) * n, 64), [&](Offset begin, Offset end, int) {
    const int columns = int(end - begin);
    blas().dtrsm("L", triangle, &trans, diagonal, &n, &columns, &one, matrix.data(), &n,
                 &x(0, begin), &stride);
  });
}

}  // namespace

Dense random_matrix(Offset rows, Offset columns, Random& random) {
  Dense result(rows, columns);
  for (double& entry : result.reshaped()) entry = random.centred();
  return result;
}

double largest_entry(DenseIn a) {
  if (a.size() == 0) return 0;
  return a.allFinite() ? a.cwiseAbs().maxCoeff() : INFINITY;
}

double median(Vector values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Dense inner_products(DenseIn a, DenseIn b, Runtime& runtime) {
  Dense result(a.cols(), b.cols());
  if (result.size() > 1 << 18) {
    runtime.for_ranges(a.cols(), 128, [&](Offset begin, Offset end, int) {
      general_product(result.middleRows(begin, end - begin), 1, Transpose::kYes,
                      a.middleCols(begin, end - begin), b, 0);
    });
    return result;
  }
  const Offset rows = grain(2.0 * double(result.size()), std::max<Offset>(a.rows() / 64, 2048));
  std::vector<Dense> parts((a.rows() + rows - 1) / rows, result);
  runtime.for_ranges(a.rows(), rows, [&](Offset begin, Offset end, int) {
    general_product(parts[begin / rows], 1, Transpose::kYes, a.middleRows(begin, end - begin),
                    b.middleRows(begin, end - begin), 0);
  });
  result.setZero();
  for (const Dense& part : parts) result += part;
  return result;
}

Dense product(DenseIn a, DenseIn b, Runtime& runtime) {
  Dense result(a.rows(), b.cols());
  product_by_rows(result, 1, a, b, 0, runtime);
  return result;
}

void add_product(DenseOut c, double factor, DenseIn a, DenseIn b, Runtime& runtime) {
  product_by_rows(c, factor, a, b, 1, runtime);
}

void project_out(DenseIn basis, DenseOut x, Runtime& runtime) {
  if (basis.cols() > 0) add_product(x, -1, basis, inner_products(basis, x, runtime), runtime);
}

Eigenpairs symmetric_eigenpairs(Dense matrix, Runtime& runtime) {
  const int n = int(matrix.rows());
  return run_interruptibly(
      is_long(4 * std::pow(n, 3)), runtime, [n, a = std::move(matrix)]() mutable {
        const int room = 1 + kWorkPerRow * n + 2 * n * n, integer_room = 3 + 5 * n;
        Vector values(n), work(room);
        std::vector<int> integer_work(integer_room);
        int info;
        blas().dsyevd("V", "L", &n, a.data(), &n, values.data(), work.data(), &room,
                      integer_work.data(), &integer_room, &info);
        if (info != 0) values.fill(NAN);
        return Eigenpairs{std::move(values), std::move(a)};
      });
}

std::optional<Dense> cholesky_factor(Dense matrix, Runtime& runtime) {
  const int n = int(matrix.rows());
  return run_interruptibly(
      is_long(std::pow(n, 3) / 3), runtime, [n, a = std::move(matrix)]() mutable {
        int info;
        blas().dpotrf("L", &n, a.data(), &n, &info);
        return info == 0 && a.diagonal().allFinite() ? std::optional(std::move(a)) : std::nullopt;
      });
}

void solve_triangular(const Dense& lower, Transpose op, DenseOut x, Runtime& runtime) {
  substitute(lower, "L", "N", op, x, runtime);
}

PivotedLu::PivotedLu(Dense matrix, Runtime& runtime) {
  const int n = int(matrix.rows());
  factors_ = run_interruptibly(is_long(std::pow(n, 3) / 1.5), runtime,
                               [n, a = std::move(matrix)]() mutable {
                                 std::vector<int> swaps(n);
                                 int info;
                                 blas().dgetrf(&n, &n, a.data(), &n, swaps.data(), &info);
                                 return Factors{std::move(a), std::move(swaps)};
                               });
}

Dense PivotedLu::solve(Dense b, Runtime& runtime) const {
  for (Offset i = 0; i < b.rows(); ++i) b.row(i).swap(b.row(factors_.swaps[i] - 1));
  substitute(factors_.packed, "L", "U", Transpose::kNo, b, runtime);
  substitute(factors_.packed, "U", "N", Transpose::kNo, b, runtime);
  return b;
}

PivotedQr::PivotedQr(Dense matrix, Runtime& runtime) {
  const int m = int(matrix.rows()), n = int(matrix.cols());
  const double operations = 8.0 * m * n * std::min(m, n);
  factors_ =
      run_interruptibly(is_long(operations), runtime, [m, n, a = std::move(matrix)]() mutable {
        const int room = kWorkPerRow * (n + 1);
        Vector reflectors(std::min(m, n)), work(room);
        std::vector<int> pivots(n, 0);
        int info;
        blas().dgeqp3(&m, &n, a.data(), &m, pivots.data(), reflectors.data(), work.data(), &room,
                      &info);
        return Factors{std::move(a), std::move(reflectors), std::move(pivots)};
      });
}

void PivotedQr::rotate(Transpose op, DenseOut x, Runtime& runtime) const {
  const char trans = char(op);
  const int m = int(x.rows()), k = int(factors_.reflectors.size()), stride = int(x.outerStride());
  // A panel of reflectors at a time, so that no call into LAPACK keeps Ctrl-C waiting.
  constexpr int kPanel = 256;
  const int panels = (k + kPanel - 1) / kPanel;
  runtime.for_ranges(x.cols(), grain(4.0 * m * k, 256), [&](Offset begin, Offset end, int) {
    const int columns = int(end - begin), room = kWorkPerRow * (columns + 65);
    Vector work(room);
    for (int step = 0; step < panels; ++step) {
      const int first = kPanel * (op == Transpose::kYes ? step : panels - 1 - step);
      const int rows = m - first, count = std::min(kPanel, k - first);
      // Older LAPACKs write to the reflectors' diagonal while they work.
      const Dense panel = factors_.packed.block(first, first, rows, count);
      int info;
      blas().dormqr("L", &trans, &rows, &columns, &count, panel.data(), &rows,
                    factors_.reflectors.data() + first, &x(first, begin), &stride, work.data(),
                    &room, &info);
      runtime.poll();
    }
  });
}

Dense PivotedQr::rotated_matrix() const {
  Dense result = Dense::Zero(factors_.reflectors.size(), factors_.packed.cols());
  for (Offset j = 0; j < result.cols(); ++j) {
    const Offset rows = std::min<Offset>(j + 1, result.rows());
    result.col(factors_.pivots[j] - 1).head(rows) = factors_.packed.col(j).head(rows);
  }
  return result;
}

}  // namespace graphreg
