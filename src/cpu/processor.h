// How processors differ in writing memory, which their instruction set does not tell.
#pragma once

namespace tenscale::detail::cpu {

/// Whether its stores wait for each cache line that nobody has asked for.
bool waits_for_stores();

/// Whether the threads in use write memory faster past the cache than through it.
bool gains_from_streaming();

}  // namespace tenscale::detail::cpu
