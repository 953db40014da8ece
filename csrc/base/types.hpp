#pragma once

#include <cstdint>

namespace graphreg {

using Index = std::int32_t;   // a vertex or a row
using Offset = std::int64_t;  // a position among edges, or in any array longer than the vertices

}  // namespace graphreg
