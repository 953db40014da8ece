#pragma once

#include <string>

namespace graphreg {

// Cores that this process may use: its affinity, OMP_NUM_THREADS and a container's quota all count.
int usable_cores();

// Throws TooLarge, naming `what` and its size, if `bytes` exceed the memory the process may use.
void require_memory(double bytes, const std::string& what);

}  // namespace graphreg
