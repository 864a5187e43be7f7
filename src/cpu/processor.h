// How processors differ in using memory, which their instruction set does not tell.
#pragma once

namespace tenscale::detail::cpu {

/// Whether the threads in use write memory faster past the cache than through it.
bool gains_from_non_temporal_stores();

}  // namespace tenscale::detail::cpu
