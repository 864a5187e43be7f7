#include "base/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/integers.h"
#include "base/usable_cpus.h"

namespace tenscale::detail {
namespace {

/// Zero until it is first set or asked for.
std::atomic<int> chosen_size{0};

/// One call's work. Whichever thread is free takes the next range. Long ranges are cheaper, and the
/// short ones near the end even the threads out.
struct Job {
  const Executor::Task& task;
  int64_t count;
  int64_t threads;
  std::atomic<int64_t> next{0};

  void work() {
    const int64_t shortest = ceil_div(count, 12 * threads);
    for (int64_t begin = next; begin < count;) {
      const int64_t length = std::max((count - begin) / (threads + 1), shortest);
      const int64_t end = std::min(begin + length, count);
      if (!next.compare_exchange_weak(begin, end)) continue;
      task(begin, end);
      begin = next;
    }
  }
};

/// Threads start when first needed and are never joined. The caller works too.
class ThreadPool final : public Executor {
 public:
  /// A forked child has none of the threads, so it leaves the old pool behind and starts afresh.
  static ThreadPool& instance() {
    static ThreadPool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
      return new ThreadPool;
    }();
    return *pool;
  }

  void parallel_for(int64_t count, const Task& task) override {
    const auto threads = static_cast<int>(std::min<int64_t>(pool_size(), count));
    // A second caller finds the cores busy already, and keeps to its own thread.
    const std::unique_lock only_caller(caller_mutex_, std::try_to_lock);
    if (threads == 1 || !only_caller) return task(0, count);

    Job job{task, count, threads};
    std::unique_lock lock(mutex_);
    start_workers(threads - 1);
    job_ = &job;
    vacancies_ = threads - 1;
    lock.unlock();
    for (int i = 1; i < threads; ++i) posted_.notify_one();
    job.work();
    lock.lock();
    vacancies_ = 0;
    finished_.wait(lock, [&] { return working_ == 0; });
  }

 private:
  void start_workers(int count) {
    try {
      for (; workers_ < count; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The process may start no more threads, so those that exist share the work.
      return;
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      posted_.wait(lock, [&] { return vacancies_ > 0; });
      --vacancies_;
      ++working_;
      Job* job = job_;
      lock.unlock();
      job->work();
      lock.lock();
      if (--working_ == 0) finished_.notify_one();
    }
  }

  std::mutex caller_mutex_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  Job* job_ = nullptr;
  int workers_ = 0;
  int vacancies_ = 0;
  int working_ = 0;
};

using Clock = std::chrono::steady_clock;
thread_local bool is_in_task = false;

/// Runs the first 64th of a range, and the rest in such pieces too if that took a millisecond. It
/// stops once `between` returns false.
template <class Between>
void in_pieces(int64_t begin, int64_t end, const Executor::Task& task, Between between) {
  constexpr int64_t kFirstShare = 64;
  const int64_t first = end - begin < kFirstShare ? end : begin + (end - begin) / kFirstShare;
  const Clock::time_point start = Clock::now();
  task(begin, first);
  const bool is_long = Clock::now() - start > std::chrono::milliseconds(1);
  const int64_t length = is_long ? first - begin : end - first;
  for (int64_t next = first; between() && next < end; next += length)
    task(next, std::min(next + length, end));
}

void poll_if_due(const Context& context) {
  thread_local Clock::time_point due;
  const Clock::time_point now = Clock::now();
  if (now < due) return;
  due = now + std::chrono::milliseconds(100);
  context.poll();
}

}  // namespace

void parallel_for(int64_t count, bool threaded, const Context& context,
                  const Executor::Task& task) {
  if (!threaded || count <= 1 || is_in_task) return task(0, count);
  const std::thread::id caller = std::this_thread::get_id();
  std::exception_ptr failure;
  std::atomic_flag has_failed;
  Executor& executor = context.executor != nullptr ? *context.executor : ThreadPool::instance();
  // Whether denormals are flushed is set for each thread, and must not depend on who takes a range.
  std::fenv_t callers_modes;
  std::fegetenv(&callers_modes);
  executor.parallel_for(count, [&](int64_t begin, int64_t end) {
    std::fenv_t own_modes;
    std::fegetenv(&own_modes);
    std::fesetenv(&callers_modes);
    is_in_task = true;
    try {
      if (context.poll == nullptr) {
        task(begin, end);
      } else if (!has_failed.test()) {
        in_pieces(begin, end, task, [&] {
          if (std::this_thread::get_id() == caller) poll_if_due(context);
          return !has_failed.test();
        });
      }
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
    is_in_task = false;
    std::fesetenv(&own_modes);
  });
  if (failure) std::rethrow_exception(failure);
}

void set_pool_size(int count) { chosen_size = count; }

int pool_size() {
  if (int unset = 0; chosen_size == 0) chosen_size.compare_exchange_strong(unset, usable_cpus());
  return chosen_size;
}

}  // namespace tenscale::detail
