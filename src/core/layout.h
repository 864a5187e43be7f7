// Checks of tensors and axes, made once at the boundary.
#pragma once

#include <span>
#include <string_view>

#include "base/walk.h"
#include "tenscale/tensor.h"

namespace tenscale::detail {

int64_t element_count(std::span<const int64_t> shape);

/// Refuses a rank above the limit, a negative length, and more bytes than can be addressed.
void check_shape(std::string_view name, const Dims& shape);

/// Refuses an unknown type, a bad shape, and strides that do not suit it.
void check_layout(std::string_view name, const Layout& layout);

/// The layout, checked and with its strides filled in.
Layout checked_input(std::string_view name, const Layout& layout);

/// Also refuses a layout that overlaps itself, or is on another device than `input`.
Layout checked_output(std::string_view name, const Layout& layout, const Layout& input);

void check_same_device(std::string_view name, const Layout& layout, const Layout& input);

/// Refuses any type but the four of floats.
void check_floats(std::string_view name, const Layout& layout);

void check_has_shape(std::string_view name, const Layout& layout, const Dims& shape);

/// The axes in `axes` of a layout that has its strides, in row-major order.
Walk walk_of(const Layout& layout, Span axes);

/// One to three distinct axes, counted from zero.
Dims checked_axes(const Dims& axes, const Dims& shape);

/// `shape` with a checked new length for each of `axes`.
Dims with_sizes(const Dims& shape, const Dims& axes, const Dims& size);

/// Refuses shapes that differ anywhere but along `axes`.
void check_other_axes_match(std::string_view name, const Dims& shape, const Dims& expected,
                            const Dims& axes);

/// The axes of a result of `shape` in the memory order of `input`, outermost first.
Dims memory_order(const Layout& input, const Dims& shape);

/// Whether axis `a` lies outside axis `b` in memory. The stride of an axis of length 1 is
/// arbitrary, so the first layout that can tell decides, and else the order in the shape.
bool is_outside(int64_t a, int64_t b, std::initializer_list<const Layout*> layouts);

/// A tensor whose layout is checked, with the literal by which errors name it.
struct Argument {
  std::string_view name;
  const void* data;
  Layout layout;
};

/// Checks all addresses, that all are on one device, and that each result lies apart from the rest.
void check_arguments(std::span<const Argument> inputs, std::span<const Argument> results);

/// The bytes that a tensor can touch, to check the addresses that it is later given.
class Footprint {
 public:
  /// `name` must be a literal, and `layout` checked.
  Footprint(std::string_view name, const Layout& layout);

  /// Refuses a null or misaligned address.
  void check(const void* data) const;
  /// Checks both addresses, and that this tensor lies apart from the other.
  void check_apart(const void* data, const Footprint& other, const void* other_data) const;

 private:
  std::string_view name_;
  int64_t element_bytes_;
  Span bytes_;
};

}  // namespace tenscale::detail
