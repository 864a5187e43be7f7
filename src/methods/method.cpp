// The list of families, and the text form of methods.
#include "tenscale/method.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/message.h"
#include "methods/family.h"
#include "taps/axis_map.h"

namespace tenscale {
namespace detail {
namespace {

const std::vector<Family>& families() {
  // Never destroyed: methods point into it, and may outlive static destruction.
  static const auto* all = new std::vector<Family>{
      own_family(),     paddle_family(),     paddle_v2_family(),     paddle_v1_family(),
      onednn_family(),  torch_family(),      onnx_family(),          opencv_family(),
      pillow_family(),  tensorflow_family(), tensorflow_v1_family(), scipy_family(),
      skimage_family(), matlab_family(),     pool_family()};
  return *all;
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

/// The text before and after the first `separator`.
std::pair<std::string_view, std::optional<std::string_view>> split(std::string_view text,
                                                                   char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {trimmed(text), std::nullopt};
  return {trimmed(text.substr(0, at)), trimmed(text.substr(at + 1))};
}

std::string number_text(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

std::string name_of(const Family& family, const Mode& mode) {
  return std::string(family.prefix).append(mode.name);
}

std::string option_text(const Option& option, double value) {
  std::string text = std::string(option.name) + "=";
  if (option.type == Option::Type::kNumber) return text + number_text(value);
  if (option.type == Option::Type::kFlag) return text + (value != 0 ? "true" : "false");
  return text.append(option.choices[static_cast<std::size_t>(value)]);
}

/// The fewest insertions, deletions and replacements of letters that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// Suggests a few close names, of the most used libraries first. A name without a prefix may have
/// meant any library's.
[[noreturn]] void refuse_method(std::string_view name) {
  constexpr std::size_t kLongestName = 40;
  constexpr std::size_t kMostSuggestions = 4;
  name = name.substr(0, kLongestName);
  const bool has_prefix = name.find('.') != std::string_view::npos;
  std::vector<std::string> suggestions;
  for (const std::string_view prefix : {"", "torch.", "pillow.", "opencv.", "tensorflow.", "onnx.",
                                        "paddle.", "scipy.", "skimage.", "matlab."}) {
    const Family& family = *std::ranges::find(families(), prefix, &Family::prefix);
    const auto distance = [&](const Mode& mode) {
      return edit_distance(name, has_prefix ? name_of(family, mode) : mode.name);
    };
    const Mode closest = std::ranges::min(family.modes, {}, distance);
    if (3 * distance(closest) > name.size() || suggestions.size() == kMostSuggestions) continue;
    suggestions.push_back(concat('\'', name_of(family, closest), '\''));
  }
  refuse("method '", name, "' is unknown. ",
         suggestions.empty() ? "" : concat("Did you mean ", join(suggestions, " or "), "? "),
         "`methods()` lists them all");
}

MethodSpec find_method(std::string_view name) {
  for (const Family& family : families()) {
    if (!name.starts_with(family.prefix)) continue;
    for (const Mode& mode : family.modes) {
      if (name.substr(family.prefix.size()) != mode.name) continue;
      MethodSpec spec{&family, mode, {}, {}};
      for (const Option& option : family.options) {
        spec.values.push_back(option.default_for(mode.kind));
      }
      return spec;
    }
  }
  refuse_method(name);
}

std::size_t find_option(const MethodSpec& spec, std::string_view name) {
  const std::vector<Option>& options = spec.family->options;
  const auto found = std::find_if(options.begin(), options.end(),
                                  [&](const Option& option) { return option.name == name; });
  if (found != options.end()) return found - options.begin();
  std::vector<std::string_view> names;
  names.reserve(options.size());
  for (const Option& option : options) names.push_back(option.name);
  refuse("method '", name_of(*spec.family, spec.mode), "' has no option '", name, "'; ",
         names.empty() ? "it takes none" : "its options are " + join(names));
}

double parse_value(const Option& option, std::string_view text) {
  if (option.type == Option::Type::kFlag) {
    if (text == "true" || text == "1") return 1;
    if (text == "false" || text == "0") return 0;
    refuse("option ", option.name, " is '", text, "'; it must be true or false");
  }
  if (option.type == Option::Type::kChoice) {
    const auto found = std::find(option.choices.begin(), option.choices.end(), text);
    if (found != option.choices.end()) return static_cast<double>(found - option.choices.begin());
    refuse("option ", option.name, " is '", text, "'; it must be one of ", join(option.choices));
  }
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec == std::errc() && parsed.ptr == end) return value;
  refuse("option ", option.name, " is '", text, "'; it must be a number");
}

void set_option(MethodSpec& spec, std::string_view name, std::optional<std::string_view> value) {
  const std::size_t index = find_option(spec, name);
  const Option& option = spec.family->options[index];
  spec.values[index] =
      parse_value(option, value.value_or(option.type == Option::Type::kFlag ? "true" : ""));
}

MethodSpec parse_method(std::string_view given) {
  const std::string text = lower_case(given);
  auto [name, rest] = split(text, ',');
  MethodSpec spec = find_method(name);
  while (rest) {
    const auto [setting, next] = split(*rest, ',');
    const auto [option, value] = split(setting, '=');
    set_option(spec, option, value);
    rest = next;
  }
  return spec;
}

std::string canonical_text(const MethodSpec& spec) {
  std::string text = name_of(*spec.family, spec.mode);
  for (std::size_t i = 0; i < spec.values.size(); ++i) {
    const Option& option = spec.family->options[i];
    if (spec.values[i] == option.default_for(spec.mode.kind)) continue;
    const bool is_raised_flag = option.type == Option::Type::kFlag && spec.values[i] != 0;
    text += ',';
    text += is_raised_flag ? std::string(option.name) : option_text(option, spec.values[i]);
  }
  return text;
}

std::vector<std::string> variant_texts(const Family& family, const Mode& mode) {
  std::vector<std::string> texts{name_of(family, mode)};
  for (const Option& option : family.options) {
    if (option.needs_scale || option.only_for.value_or(mode.kind) != mode.kind) continue;
    std::vector<double> values = option.usual_values;
    values.resize(option.type == Option::Type::kFlag ? 2 : values.size() + option.choices.size());
    if (option.type != Option::Type::kNumber) std::iota(values.begin(), values.end(), 0);
    std::erase(values, option.default_for(mode.kind));
    for (const std::string& text : std::vector(texts)) {
      for (const double value : values) texts.push_back(text + "," + option_text(option, value));
    }
  }
  return texts;
}

MethodSpec own_method(std::string_view name, FilterOptions options) {
  MethodSpec spec = find_method(name);
  spec.values[find_option(spec, "antialias")] = options.antialias ? 1 : 0;
  spec.values[find_option(spec, "align_corners")] = options.align_corners ? 1 : 0;
  return spec;
}

}  // namespace

std::vector<Method> every_variant(int64_t axis_count) {
  const std::string_view linear = std::array{"linear", "bilinear", "trilinear"}.at(axis_count - 1);
  std::vector<Method> all;
  for (const Family& family : families()) {
    if (!family.is_listed) continue;
    const auto is_linear = [&](const Mode& mode) { return mode.name == linear; };
    const bool names_by_rank = std::any_of(family.modes.begin(), family.modes.end(), is_linear);
    for (const Mode& mode : family.modes) {
      if (mode.kind == Kind::kLinear && names_by_rank && !is_linear(mode)) continue;
      for (const std::string& text : variant_texts(family, mode)) {
        try {
          all.emplace_back(text);
        } catch (const std::invalid_argument&) {
          continue;  // The library refuses this combination.
        }
      }
    }
  }
  return all;
}

Rule AxisCall::rule() const { return method->family->make_rule(*method, request); }

BytePass BytePass::rounding(const AxisCall& axis, Rule rule, int bits) {
  // A pass that only copies needs no scaling, and may then be left out.
  if (rule.picks || is_identity(rule, axis.request.in_size, axis.request.out_size)) {
    return {axis.index, std::move(rule), {}};
  }
  rule.weight_bits = bits;
  return {axis.index, std::move(rule), FixedPoint::rounding(bits)};
}

double MethodSpec::value(std::string_view option) const {
  return values[find_option(*this, option)];
}

}  // namespace detail

Method::Method(detail::MethodSpec spec) {
  spec.text = detail::canonical_text(spec);
  if (spec.family->check != nullptr) spec.family->check(spec);
  spec_ = std::make_shared<const detail::MethodSpec>(std::move(spec));
}

Method::Method(std::string_view text) : Method(detail::parse_method(text)) {}

Method Method::nearest(FilterOptions options) {
  return Method(detail::own_method("nearest", options));
}
Method Method::linear(FilterOptions options) {
  return Method(detail::own_method("linear", options));
}
Method Method::cubic(FilterOptions options) { return Method(detail::own_method("cubic", options)); }
Method Method::lanczos(FilterOptions options) {
  return Method(detail::own_method("lanczos", options));
}
Method Method::area(FilterOptions options) { return Method(detail::own_method("area", options)); }

Method Method::with(std::string_view option, double value) const {
  return with(option, detail::number_text(value));
}

Method Method::with(std::string_view option, std::string_view value) const {
  detail::MethodSpec spec = *spec_;
  detail::set_option(spec, detail::lower_case(option), detail::lower_case(value));
  return Method(std::move(spec));
}

const std::string& Method::text() const { return spec_->text; }

std::vector<MethodInfo> methods() {
  std::vector<MethodInfo> all;
  for (const detail::Family& family : detail::families()) {
    if (!family.is_listed) continue;
    for (const detail::Mode& mode : family.modes) {
      MethodInfo& method = all.emplace_back(MethodInfo{detail::name_of(family, mode), {}});
      for (const detail::Option& option : family.options) {
        method.options.push_back(detail::option_text(option, option.default_for(mode.kind)));
      }
    }
  }
  return all;
}

}  // namespace tenscale
