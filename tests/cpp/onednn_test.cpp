// The onednn version of Paddle's operator against oneDNN's own resampling primitive.
#include "support/tensor.h"

#ifdef TENSCALE_WITH_ONEDNN
#include <oneapi/dnnl/dnnl.hpp>

#include "core/layout.h"
#endif

namespace tenscale::test {
namespace {

TENSCALE_ON_EACH_DEVICE(OneDnn);

#ifdef TENSCALE_WITH_ONEDNN
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

struct Format {
  const char* name;
  Tag tag;
  int64_t axes;
  /// 0 for channels first, -1 for channels last.
  int64_t block;

  [[nodiscard]] Dims stored(Dims shape) const {
    if (block < 0) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    if (block > 0) {
      shape[1] /= block;
      shape.push_back(block);
    }
    return shape;
  }
};

void resample(bool nearest, const dnnl::memory::desc& from, void* source,
              const dnnl::memory::desc& to, void* destination) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const auto kind = dnnl::prop_kind::forward_inference;
  const auto how =
      nearest ? dnnl::algorithm::resampling_nearest : dnnl::algorithm::resampling_linear;
#if DNNL_VERSION_MAJOR < 3
  const dnnl::resampling_forward::primitive_desc description({kind, how, from, to}, engine);
#else
  const dnnl::resampling_forward::primitive_desc description(engine, kind, how, from, to);
#endif
  dnnl::stream stream(engine);
  dnnl::resampling_forward(description)
      .execute(stream,
               {{DNNL_ARG_SRC, {from, engine, source}}, {DNNL_ARG_DST, {to, engine, destination}}});
  stream.wait();
}

TEST_P(OneDnn, MatchesThePrimitiveInEveryFormat) {
  const std::vector<Format> formats{
      {"NCW", Tag::ncw, 1, 0},           {"NWC", Tag::nwc, 1, -1},    {"nCw8c", Tag::nCw8c, 1, 8},
      {"NCHW", Tag::nchw, 2, 0},         {"NHWC", Tag::nhwc, 2, -1},  {"nChw8c", Tag::nChw8c, 2, 8},
      {"nChw16c", Tag::nChw16c, 2, 16},  {"NCDHW", Tag::ncdhw, 3, 0}, {"NDHWC", Tag::ndhwc, 3, -1},
      {"nCdhw16c", Tag::nCdhw16c, 3, 16}};
  const std::vector<std::pair<DType, Type>> types{
      {DType::kFloat32, Type::f32}, {DType::kInt8, Type::s8}, {DType::kUInt8, Type::u8}};
  for (int seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Format format = random.among(formats);
    const bool nearest = seed % 2 == 0;
    const auto type = nearest ? random.among(types) : types[0];
    Dims from{2, 16};
    Dims to = from;
    const int64_t longest = std::array{0, 2500, 40, 10}.at(format.axes);
    for (int64_t axis = 0; axis < format.axes; ++axis) {
      from.push_back(random.between(1, longest));
      to.push_back(random.between(1, longest));
    }
    Tensor input({type.first, format.stored(from)});
    Tensor ours({type.first, format.stored(to)});
    Tensor theirs = ours;
    fill(input, random);
    input.with_view(Device::cpu(), [&](const View& source) {
      theirs.with_view(Device::cpu(), [&](const View& destination) {
        resample(nearest, {from, type.second, format.tag}, source.data,
                 {to, type.second, format.tag}, destination.data);
      });
    });
    const std::array linear{"", "linear", "bilinear", "trilinear"};
    const ops::InterpolateAttributes attributes{
        .version = "onednn",
        .interp_method = nearest ? "nearest" : linear.at(format.axes),
        .data_layout = format.name,
        .out_size = Dims(to.begin() + 2, to.end())};
    input.with_view(GetParam(), [&](const View& source) {
      ours.with_view(GetParam(),
                     [&](const View& view) { ops::interpolate(source, view, attributes); });
    });
    const std::vector<double> expected = theirs.values();
    const std::vector<double> got = ours.values();
    for (std::size_t i = 0; i < got.size(); ++i) {
      ASSERT_NEAR(got[i], expected[i], nearest ? 0 : 4e-6) << format.name << ", seed " << seed;
    }
  }
}
#else
TEST_P(OneDnn, MatchesThePrimitiveInEveryFormat) { GTEST_SKIP() << "oneDNN is not installed"; }
#endif

}  // namespace
}  // namespace tenscale::test
