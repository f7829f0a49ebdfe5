#pragma once

#include <algorithm>

#include "collectives/plan.hpp"

namespace lightcone {

/// An algorithm. Each is defined in a file of algorithms/.
struct Method {
  Algorithm algorithm;
  Plan (*plan)(const Call&);
  bool (*has_form)(Collective);
  std::string_view limit;  // why it has none for the other collectives
};

extern const Method ring_method, tree_method, nvls_tree_method, in_network_method, pat_method, hierarchical_method,
    halving_doubling_method, direct_method, parameter_server_method;

/// Where costs are about equal, `auto` takes the earlier.
inline constexpr std::array methods{&ring_method,
                                    &tree_method,
                                    &nvls_tree_method,
                                    &in_network_method,
                                    &pat_method,
                                    &hierarchical_method,
                                    &halving_doubling_method,
                                    &direct_method,
                                    &parameter_server_method};

inline const Method& method_of(Algorithm algorithm) {
  return **std::ranges::find(methods, algorithm, &Method::algorithm);
}

}  // namespace lightcone
