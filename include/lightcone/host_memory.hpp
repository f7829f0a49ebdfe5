#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace lightcone {

/// Bytes that never change, and that last as long as any copy of this. They are aligned for any number.
struct HostBlock {
  std::shared_ptr<const void> owner;
  std::span<const std::byte> bytes;
};

/// Returns a block of this process alone.
HostBlock private_block(std::vector<std::byte> bytes);

/// Returns what `build` gives, in memory that the ranks of a host share. The first to ask for a `key` builds it, while
/// any others wait. So the key must stand for all that the bytes depend on. It is no collective call, and any thread
/// may make it, but `build` must not. If `build` throws, or the shared memory is full, each caller builds its own.
HostBlock share_on_host(std::uint64_t key, const std::function<std::vector<std::byte>()>& build);

/// Makes this rank keep its shared blocks in an open `file` in memory, which `ranks` have open. `World` calls it.
void keep_host_blocks_in(int file, int ranks);

}  // namespace lightcone
