#pragma once

#include <functional>

#include <string>

#include "fabric/part.hpp"

namespace lightcone {

/// Such as "node/3/gpu/0" or "leaf/0/uplink/1/transceiver/0".
std::string name_of(const Fabric& fabric, Part part);

/// How many parts have names that begin with a word, such as "node".
std::uint32_t count_named(const Fabric& fabric, std::string_view word);

/// Is told why a name is wrong, and throws.
using Refusal = std::function<void(std::string_view)>;
/// The part that a name stands for. A NIC stands for its first link.
Part find_part(const Fabric& fabric, const std::string& name, const Refusal& refusal);

}  // namespace lightcone
