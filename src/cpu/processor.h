// How processors differ in using memory, which their instruction set does not tell.
#pragma once

namespace tenscale::detail::cpu {

/// Whether the threads in use write memory faster past the cache than through it.
bool gains_from_streaming();

/// Whether it gathers faster from one stretch that is asked for ahead than from two side by side.
bool prefers_one_stream();

/// Whether it reads fastest what was asked for in order, and only as far as its second-level cache.
bool prefers_second_level();

}  // namespace tenscale::detail::cpu
