// Max-unpool on several threads, such that the last duplicate still wins.
//
// A thread takes consecutive parts of a group, and owns the same share of the unpooled places. The
// indices of a pooling stray from there only near the ends. Those places are then made again.
#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "base/parallel.h"
#include "cpu/backend.h"
#include "cpu/unpool/stretch.h"

namespace tenscale::detail::cpu {
namespace {

class Unpooling {
 public:
  Unpooling(const UnpoolProblem& problem, const UnpoolData& data, const Tuning& tuning = {})
      : problem_(problem), data_(data), kernel_(unpool_kernel(problem, tuning)) {
    const int64_t group_bytes = problem.channels * problem.element_bytes *
                                (problem.pooled_positions + problem.unpooled_positions);
    threaded_ = problem.groups * group_bytes >= tuning.threaded_bytes;
    constexpr int64_t kEnoughParts = 1024;
    const int64_t part_bytes = tuning.threaded_bytes / 4;
    parts_ =
        std::clamp<int64_t>(group_bytes / part_bytes, 1, ceil_div(kEnoughParts, problem.groups));
    if (parts_ > 1) reaches_.resize(problem.groups * parts_);
  }

  BadIndex run(const Context& context) {
    parallel_for(problem_.groups * parts_, threaded_, context, [&](int64_t begin, int64_t end) {
      for (int64_t group = begin / parts_; group * parts_ < end; ++group) {
        const int64_t first = group * parts_;
        run_parts(group, {std::max<int64_t>(begin - first, 0), std::min(end - first, parts_)});
      }
    });
    merge_strays();
    parallel_for(std::ssize(strays_), threaded_, context, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) make_again(strays_[i]);
    });
    return bad_;
  }

 private:
  /// Places to which a thread that does not own them may have had something to write.
  struct Strays {
    int64_t group;
    Span places;
  };

  /// The share of `count` things that falls to some parts.
  [[nodiscard]] Span share(Span parts, int64_t count) const {
    const auto start = [&](int64_t part) {
      return count / parts_ * part + count % parts_ * part / parts_;
    };
    return parts_ == 1 ? Span{0, count} : Span{start(parts.begin), start(parts.end)};
  }

  void run_parts(int64_t group, Span parts) {
    const int64_t places = problem_.unpooled_positions * problem_.channels;
    const Span owned = share(parts, places);
    Stretch part{.group = group, .owned = owned, .cleared = owned.begin};
    Span reach = owned;
    for (int64_t number = parts.begin; number < parts.end; ++number) {
      part.pooled_positions = share({number, number + 1}, problem_.pooled_positions);
      part.reach = share({number, number + 1}, places);
      kernel_(problem_, data_, part);
      if (parts_ == 1 || problem_.direction == Direction::kBackward) continue;
      reaches_[group * parts_ + number] = part.reach;
      reach = {std::min(reach.begin, part.reach.begin), std::max(reach.end, part.reach.end)};
    }
    if (!part.bad && reach == owned) return;
    const std::lock_guard lock(mutex_);
    bad_ = std::max(bad_, part.bad);
    for (const Span beside : {Span{reach.begin, owned.begin}, Span{owned.end, reach.end}}) {
      if (beside.size() > 0) strays_.push_back({group, beside});
    }
  }

  /// Afterwards no two share a place.
  void merge_strays() {
    std::ranges::sort(strays_, {},
                      [](const Strays& one) { return std::pair(one.group, one.places.begin); });
    for (const Strays& next : std::exchange(strays_, {})) {
      Strays* last = strays_.empty() ? nullptr : &strays_.back();
      if (last != nullptr && last->group == next.group && last->places.end >= next.places.begin) {
        last->places.end = std::max(last->places.end, next.places.end);
      } else {
        strays_.push_back(next);
      }
    }
  }

  void make_again(const Strays& strays) const {
    Stretch part{.group = strays.group, .owned = strays.places, .cleared = strays.places.end};
    for (int64_t number = 0; number < parts_; ++number) {
      const Span reach = reaches_[strays.group * parts_ + number];
      if (reach.end <= strays.places.begin || reach.begin >= strays.places.end) continue;
      part.pooled_positions = share({number, number + 1}, problem_.pooled_positions);
      part.reach = strays.places;
      kernel_(problem_, data_, part);
    }
  }

  const UnpoolProblem& problem_;
  const UnpoolData& data_;
  UnpoolKernel kernel_;
  bool threaded_;
  /// Of each group.
  int64_t parts_;
  /// Of each part, if there are several.
  std::vector<Span> reaches_;
  std::mutex mutex_;
  std::vector<Strays> strays_;
  BadIndex bad_;
};

}  // namespace

BadIndex unpool(const UnpoolProblem& problem, const UnpoolData& data, const Context& context) {
  const BadIndex bad = Unpooling(problem, data).run(context);
  if (bad && data.all_valid != nullptr) *data.all_valid = false;
  return bad;
}

}  // namespace tenscale::detail::cpu
