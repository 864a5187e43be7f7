// What the cache finds its plans by.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tenscale/resize.h"

namespace tenscale::detail {

template <class T>
requires std::is_arithmetic_v<T> || std::is_enum_v<T>
void append_to_key(std::string& key, T value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

template <class T>
void append_to_key(std::string& key, const std::vector<T>& values) {
  append_to_key(key, values.size());
  key.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

void append_to_key(std::string& key, const Layout& layout);
void append_to_key(std::string& key, const ResizeOptions& options);

/// Two calls of the function `name` can share a plan exactly if their `fields` are equal.
template <class... Fields>
std::string plan_key(std::string_view name, const Fields&... fields) {
  constexpr std::size_t kUsualLength = 384;
  std::string key;
  key.reserve(kUsualLength);
  key.append(name).push_back(';');
  (append_to_key(key, fields), ...);
  return key;
}

}  // namespace tenscale::detail
