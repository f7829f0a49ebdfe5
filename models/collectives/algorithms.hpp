#pragma once

#include "collectives/plan.hpp"

namespace lightcone {

/// An algorithm. Each is defined in a file of algorithms/, and registered in CMakeLists.txt.
struct Method {
  Algorithm algorithm;
  Plan (*plan)(const Call&);
  bool (*has_form)(Collective);
  std::string_view limit;  // why it has none for the other collectives
};

/// Of any algorithm but `auto`.
const Method& method_of(Algorithm algorithm);

}  // namespace lightcone

#include "registered/methods.hpp"
