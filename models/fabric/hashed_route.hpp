#pragma once

#include "fabric/router.hpp"

namespace lightcone {

/// As `Router::find` under ECMP with so many flows, even where the fabric's routing is adaptive.
void find_hashed(const Router& router, const Transfer& transfer, std::uint64_t connection, std::uint32_t flows,
                 Route& route);

}  // namespace lightcone
