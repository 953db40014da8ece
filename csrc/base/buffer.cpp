#include "base/buffer.hpp"

#include <cstdlib>
#include <new>

#ifdef _WIN32
#include <malloc.h>
#else
#include <sys/mman.h>
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace graphreg {

#ifdef _WIN32
static void* reserve(std::size_t alignment, std::size_t bytes) {
  return _aligned_malloc(bytes, std::min<std::size_t>(alignment, 64));  // there are no huge pages
}
void FreeAligned::operator()(void* memory) const { _aligned_free(memory); }
#else
static void* reserve(std::size_t alignment, std::size_t bytes) {
  return std::aligned_alloc(alignment, bytes);
}
void FreeAligned::operator()(void* memory) const { std::free(memory); }
#endif

void* allocate_aligned(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64, kHugePage = std::size_t(2) << 20;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  const std::size_t padded = (bytes / alignment + 1) * alignment;
  void* memory = padded > bytes ? reserve(alignment, padded) : nullptr;
  if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(memory, padded, MADV_HUGEPAGE);
#endif
#ifdef __SANITIZE_ADDRESS__
  // The padding would otherwise hide an overrun.
  ASAN_POISON_MEMORY_REGION(static_cast<char*>(memory) + bytes, padded - bytes);
#endif
  return memory;
}

}  // namespace graphreg
