// Resize methods: a name plus options.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tenscale {

namespace detail {
struct MethodSpec;
}

/// The options of tenscale's own methods.
struct FilterOptions {
  /// Widen the filter when shrinking.
  bool antialias = true;
  /// Centre the first and last outputs on the first and last inputs.
  bool align_corners = false;
};

/// An immutable value, cheap to copy.
class Method {
 public:
  /// Parses a name and its options, such as "torch.bicubic,antialias" or
  /// "paddle_v2.bilinear,align_mode=1", in any letter case.
  Method(std::string_view text);
  Method(const char* text) : Method(std::string_view(text)) {}
  Method(const std::string& text) : Method(std::string_view(text)) {}

  static Method nearest(FilterOptions options = {});
  static Method linear(FilterOptions options = {});
  static Method cubic(FilterOptions options = {});
  static Method lanczos(FilterOptions options = {});
  static Method area(FilterOptions options = {});

  /// A copy with one option set. Flags take true and false.
  [[nodiscard]] Method with(std::string_view option, double value) const;
  [[nodiscard]] Method with(std::string_view option, std::string_view value) const;

  /// The text that parses back to this method. Options at their defaults are left out.
  [[nodiscard]] const std::string& text() const;

 private:
  friend struct detail::MethodSpec;
  explicit Method(detail::MethodSpec spec);

  std::shared_ptr<const detail::MethodSpec> spec_;
};

struct MethodInfo {
  std::string name;
  /// Each as "name=default".
  std::vector<std::string> options;
};

/// Every method that this build knows.
std::vector<MethodInfo> methods();

}  // namespace tenscale
