#include "cli/site_choice.hpp"

#include <fmt/core.h>

#include "lightcone/error.hpp"

namespace lightcone {

std::uint32_t choose_group(const Design& design, std::optional<std::uint32_t> site) {
  const std::size_t last = design.groups.size() - 1;
  if (!site && last > 0) throw InputError(fmt::format("the sites differ; choose one with --site, from 0 to {}", last));
  if (site && design.site_documents.empty())
    throw InputError("--site: the scenario has no [sites] that differ; leave it out");
  if (site > last) throw InputError(fmt::format("--site {}: must be 0 to {}", *site, last));
  return site.value_or(0);
}

}  // namespace lightcone
