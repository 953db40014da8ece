#include "base/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace graphreg {

void FreeAligned::operator()(void* memory) const { std::free(memory); }

void* allocate_aligned(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64, kHugePage = std::size_t(2) << 20;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  const std::size_t padded = (bytes / alignment + 1) * alignment;
  void* memory = padded > bytes ? std::aligned_alloc(alignment, padded) : nullptr;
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
