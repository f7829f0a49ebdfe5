// Splits a scenario whose sites differ into one scenario for each site.
#pragma once

#include <cstdint>
#include <vector>

#include "scenario/document.hpp"

namespace lightcone {

/// Returns a scenario for each site, or none if [sites] is empty. The sites that state no `job.dp` share what the
/// others leave in proportion to their GPUs. They share `job.global_batch` likewise, in proportion to their speeds.
std::vector<Document> split_sites(const Document& document);

/// Throws an error again, with the number and any name of its site if the scenario's sites differ.
[[noreturn]] void refuse_in_site(const InputError& error, const Document& whole, std::uint32_t site);

/// Returns what some work for one site returns. If that site cannot do it, the error names the site.
template <class Work>
auto in_site(const Document& whole, std::uint32_t site, const Work& work) {
  try {
    return work();
  } catch (const MalformedInput&) {
    throw;
  } catch (const InputError& error) {
    refuse_in_site(error, whole, site);
  }
}

}  // namespace lightcone
