#pragma once

// For *.simd.cpp files only: its namespace differs with the instruction set.
namespace graphreg::GRAPHREG_ISA {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

// N numbers held in as few vector registers as the instruction set allows.
template <class T, int N>
struct Lanes {
  static constexpr int head_lanes() {
    int lanes = kVectorBytes / int(sizeof(T));
    while (lanes > N) lanes /= 2;
    return lanes;
  }
  static constexpr int kHead = head_lanes();
  template <int K, class = void>
  struct Register {
    typedef T Type __attribute__((vector_size(K * sizeof(T)), aligned(sizeof(T))));
  };
  template <class Unused>
  struct Register<1, Unused> {
    using Type = T;
  };
  using Head = typename Register<kHead>::Type;
  using Tail = Lanes<T, N - kHead>;

  Head head;
  Tail tail;

  static Lanes all(T value) { return {value - Head{}, Tail::all(value)}; }
  static Lanes load(const T* from) {
    return {*reinterpret_cast<const Head*>(from), Tail::load(from + kHead)};
  }
  void store(T* to) const {
    *reinterpret_cast<Head*>(to) = head;
    tail.store(to + kHead);
  }
  Lanes operator+(const Lanes& other) const { return {head + other.head, tail + other.tail}; }
  Lanes operator-(const Lanes& other) const { return {head - other.head, tail - other.tail}; }
  Lanes operator*(const Lanes& other) const { return {head * other.head, tail * other.tail}; }
  Lanes operator*(T factor) const { return {head * factor, tail * factor}; }
  Lanes& operator+=(const Lanes& other) { return *this = *this + other; }
  Lanes max(const Lanes& other) const {
    return {head > other.head ? head : other.head, tail.max(other.tail)};
  }
  // Zero in the lanes where `mask` is.
  Lanes where_nonzero(const Lanes& mask) const {
    return {mask.head != 0 ? head : Head{}, tail.where_nonzero(mask.tail)};
  }
  Lanes abs() const { return max(all(0) - *this); }
};

template <class T>
struct Lanes<T, 0> {
  static Lanes all(T) { return {}; }
  static Lanes load(const T*) { return {}; }
  void store(T*) const {}
  Lanes operator+(Lanes) const { return {}; }
  Lanes operator-(Lanes) const { return {}; }
  Lanes operator*(Lanes) const { return {}; }
  Lanes operator*(T) const { return {}; }
  Lanes max(Lanes) const { return {}; }
  Lanes where_nonzero(Lanes) const { return {}; }
};

// While one lives, this thread treats subnormal numbers as zero. Values that decay with the
// distance from a label pass through that range, where x86 can be a hundred times slower.
class FlushSubnormals {
#if defined(__x86_64__)
 public:
  FlushSubnormals() { __builtin_ia32_ldmxcsr(saved_ | 0x8040); }
  ~FlushSubnormals() { __builtin_ia32_ldmxcsr(saved_); }

 private:
  unsigned saved_ = __builtin_ia32_stmxcsr();
#elif defined(__aarch64__)
 public:
  FlushSubnormals() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_));
    set(saved_ | 1 << 24);
  }
  ~FlushSubnormals() { set(saved_); }

 private:
  static void set(unsigned long long bits) { asm volatile("msr fpcr, %0" ::"r"(bits) : "memory"); }
  unsigned long long saved_;
#else
 public:
  ~FlushSubnormals() {}
#endif
};

}  // namespace graphreg::GRAPHREG_ISA
