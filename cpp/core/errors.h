// How kernels refuse a job. The bindings turn these exceptions into Python's.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace thetahat {

struct BadInput : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) throw BadInput(concat(message...));
}

}  // namespace thetahat
