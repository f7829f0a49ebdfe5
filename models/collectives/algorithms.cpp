#include "collectives/algorithms.hpp"

#include <algorithm>

#include "lightcone/settings.hpp"

namespace lightcone {

const Method& method_of(Algorithm algorithm) { return **std::ranges::find(methods, algorithm, &Method::algorithm); }

std::vector<std::string_view> algorithm_names() {
  std::vector names{Algorithm::automatic.name};
  for (const Method* method : methods) names.push_back(method->algorithm.name);
  return names;
}

Algorithm read_algorithm(const Value& name) {
  const std::vector<std::string_view> names = algorithm_names();
  return {names[name.choice_among(names)]};
}

}  // namespace lightcone
