// What a table counts against the bound of a cache.
#pragma once

#include <cstddef>
#include <variant>
#include <vector>

namespace tenscale::detail {

template <class T>
std::size_t bytes_of(const std::vector<T>& list) {
  return list.size() * sizeof(T);
}

template <class... Lists>
std::size_t bytes_of(const std::variant<Lists...>& list) {
  return std::visit([](const auto& held) { return bytes_of(held); }, list);
}

}  // namespace tenscale::detail
