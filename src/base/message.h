// Builds error messages.
#pragma once

#include <algorithm>
#include <cctype>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tenscale::detail {

template <class Range>
std::string join(const Range& items, std::string_view last_separator = ", ") {
  // A whole image that was passed for a list must not fill the message.
  constexpr std::size_t kMostItems = 32;
  std::ostringstream text;
  std::size_t count = 0;
  for (const auto& item : items) {
    if (count == kMostItems) return text.str() + ", ...";
    if (count++ > 0) text << (count == std::size(items) ? last_separator : ", ");
    text << item;
  }
  return text.str();
}

template <class T>
std::ostream& operator<<(std::ostream& text, const std::vector<T>& items) {
  return text << '(' << join(items) << ')';
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.precision(12);
  (text << ... << parts);
  return text.str();
}

template <class Error = std::invalid_argument, class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error(concat(parts...));
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(),
                 [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  return lower;
}

}  // namespace tenscale::detail
