// A process-wide object whose lock is never found taken in a forked child.
#pragma once

#include <pthread.h>

#include <mutex>

namespace tenscale::detail {

/// Locks the one `T` of the process for as long as it lives. The `T` is never destroyed, because
/// other threads, or a GPU driver that has already shut down, may be involved at exit.
template <class T>
class Locked {
 public:
  Locked() : lock_(state().mutex) {}

  T* operator->() const { return &state().value; }

 private:
  struct State {
    std::mutex mutex;
    T value;
  };

  static State& state() {
    static State* const instance = [] {
      const auto unlock = [] { state().mutex.unlock(); };
      auto* created = new State;
      pthread_atfork([] { state().mutex.lock(); }, unlock, unlock);
      return created;
    }();
    return *instance;
  }

  std::lock_guard<std::mutex> lock_;
};

}  // namespace tenscale::detail
