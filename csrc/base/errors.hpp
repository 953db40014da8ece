#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace graphreg {

// Bad input is a std::invalid_argument (ValueError). This one becomes a MemoryError.
struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.precision(12);
  (text << ... << parts);
  return text.str();
}

}  // namespace graphreg
