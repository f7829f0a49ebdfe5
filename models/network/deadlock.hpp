#pragma once

#include <optional>
#include <string>

#include "network/program.hpp"

namespace lightcone {

/// Says which members of a channel post different operations, or different numbers of them, if any do.
std::optional<std::string> find_mismatch(const Program& program);

/// Says which GPUs wait for ever, and for whom, if any do. That does not depend on how long anything takes.
/// The program must have no mismatch.
std::optional<std::string> find_deadlock(const Program& program);

}  // namespace lightcone
