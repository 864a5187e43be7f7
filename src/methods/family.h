// What a family of methods provides. Each family is one file in this folder.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "taps/fixed_point.h"
#include "taps/rule.h"
#include "tenscale/method.h"
#include "tenscale/resize.h"

namespace tenscale::detail {

/// One axis of a forward resize, with what a family may need to know about the rest of the call.
struct AxisRequest {
  int64_t in_size = 1;
  int64_t out_size = 1;
  /// Set if the caller gave one.
  std::optional<double> scale{};
  std::optional<Box> box{};
  bool is_float64 = false;
  /// The input or the result has values that float32 cannot hold.
  bool exceeds_float32 = false;
  /// Both the input and the result are.
  bool is_uint16 = false;
  /// The input is.
  bool is_integer = false;
  /// No resized axis of the call changes its length.
  bool all_unchanged = false;
  /// Some resized axis of the call has a scale, or else a ratio of lengths, above 1.
  bool any_grows = false;
  int64_t axis_count = 1;
  bool is_last_axis = true;
  /// The elements that follow the last resized axis in the shape.
  int64_t channels = 1;

  /// Beyond this length float32 coordinates are noise, so every family uses exact ones.
  [[nodiscard]] bool is_long() const {
    constexpr int64_t kLongestFloat32Axis = 65536;
    return in_size > kLongestFloat32Axis || out_size > kLongestFloat32Axis;
  }
};

/// An axis with its method. `index` is its number in the shape.
struct AxisCall {
  int64_t index;
  const MethodSpec* method;
  AxisRequest request;

  [[nodiscard]] Rule rule() const;
};

/// One pass of a library's integer scheme for bytes. The rule's weights are whole numbers.
struct BytePass {
  int64_t index;
  Rule rule;
  FixedPoint fixed_point;

  /// Rounds the weights to `bits` binary places, and each result to a byte.
  static BytePass rounding(const AxisCall& axis, Rule rule, int bits);
};

enum class Boxes : std::uint8_t { kNone, kWithinInput, kAscending, kAnywhere };

enum class Kind : std::uint8_t {
  kNearest,
  kNearestExact,
  kLinear,
  kLinearExact,
  kCubic,
  kMitchell,
  kLanczos,
  kLanczos2,
  kLanczos5,
  kHamming,
  kGaussian,
  kBox,
  kArea,
  kSpline,
};

/// A name within a family. Several names may stand for one kind.
struct Mode {
  std::string_view name;
  Kind kind;
};

/// An option's value is a number: 0 or 1 for a flag, the position in `choices` for a choice.
struct Option {
  enum class Type : std::uint8_t { kFlag, kChoice, kNumber };

  std::string_view name;
  double default_value = 0;
  Type type = Type::kFlag;
  std::vector<std::string_view> choices{};
  /// The one kind, if any, for which a flag has the other default.
  std::optional<Kind> opposite_for{};
  /// The one kind, if any, that it has an effect on.
  std::optional<Kind> only_for{};
  /// For a number, the values that `every_variant` tries besides the default.
  std::vector<double> usual_values{};
  /// It has an effect only if a scale is given, so `every_variant` leaves it at its default.
  bool needs_scale = false;

  [[nodiscard]] double default_for(Kind kind) const {
    return opposite_for == kind ? 1 - default_value : default_value;
  }
};

struct Family {
  /// With its dot; empty for tenscale's own.
  std::string_view prefix;
  std::vector<Mode> modes;
  std::vector<Option> options;
  /// The output length for a scale: a whole number, which the caller checks for range.
  double (*scaled_size)(int64_t in_size, double scale);
  Rule (*make_rule)(const MethodSpec& method, const AxisRequest& axis);
  /// Refuses combinations of options that the library refuses. May be null.
  void (*check)(const MethodSpec& method) = nullptr;
  Boxes boxes = Boxes::kNone;
  /// The library's passes over bytes, first to last, for axes in the order of the shape. None, or
  /// a null function, means floating point.
  std::vector<BytePass> (*byte_passes)(std::span<const AxisCall> axes) = nullptr;
  /// For uint16: the index of the axis that the library resizes first, into uint16, which clips
  /// what a filter overshoots. None, or a null function, means that the passes share floats.
  std::optional<int64_t> (*first_uint16_pass)(std::span<const AxisCall> axes) = nullptr;
  /// False if its methods do not suit every size, so that `methods` and `every_variant` omit them.
  bool is_listed = true;
};

/// The inside of a Method.
struct MethodSpec {
  const Family* family = nullptr;
  Mode mode{};
  /// In the order of `family->options`.
  std::vector<double> values;
  std::string text;

  static const MethodSpec& of(const Method& method) { return *method.spec_; }

  [[nodiscard]] double value(std::string_view option) const;
  [[nodiscard]] bool flag(std::string_view option) const { return value(option) != 0; }
};

/// Every method with every combination of options that makes a difference, and one name for each:
/// the one that suits `axis_count` axes.
std::vector<Method> every_variant(int64_t axis_count);

Family own_family();
Family paddle_family();
Family paddle_v2_family();
Family paddle_v1_family();
Family onednn_family();
Family torch_family();
Family onnx_family();
Family opencv_family();
Family pillow_family();
Family tensorflow_family();
Family tensorflow_v1_family();
Family scipy_family();
Family skimage_family();
Family matlab_family();
Family pool_family();

}  // namespace tenscale::detail
