// Builds the fabrics that a search needs, and keeps the latest few.
#include "design/layout/layout_site.hpp"

#include <algorithm>

#include "lightcone/error.hpp"
#include "workload/spare_nodes.hpp"

namespace lightcone {
namespace {

/// Returns the value that `entries` has for a key, and makes it if need be. A large fabric takes some 70 MB, so only
/// the latest few are kept.
template <class Key, class Kept, class Make>
Kept latest(std::deque<std::pair<Key, Kept>>& entries, const Key& key, const Make& make) {
  constexpr std::size_t most_kept = 4;
  const auto found = std::ranges::find(entries, key, &std::pair<Key, Kept>::first);
  if (found != entries.end()) return found->second;
  if (entries.size() == most_kept) entries.pop_front();
  return entries.emplace_back(key, make()).second;
}

}  // namespace

bool LayoutSite::slices_for_job() const {
  return group_.fabric.swapped_nodes() > 1 && !group_.settings.table("fabric").find("slice");
}

std::uint64_t LayoutSite::most_gpus() const {
  const Cluster& all = cluster();
  const std::uint32_t spares = std::min(read_spare_nodes(job_keys()), all.nodes_per_site);
  const std::uint32_t usable = slices_ ? all.nodes_per_site : group_.fabric.usable_nodes();
  return std::uint64_t{std::min(all.nodes_per_site - spares, usable)} * all.gpus_per_node * all.sites;
}

std::uint64_t LayoutSite::slice_of(std::uint64_t gpus) const { return slices_ ? gpus / cluster().sites : 0; }

LayoutSite::Fabrics LayoutSite::fabrics(std::uint64_t gpus) const {
  const std::scoped_lock lock(mutex_);
  return latest(fabrics_, slice_of(gpus), [&] {
    Fabrics made;
    made.real = slices_ ? std::make_shared<const HealthyFabric>(
                              read_fabric(group_.settings, cluster(), group_.seed, slice_of(gpus)))
                        : std::make_shared<const HealthyFabric>(group_.fabric);
    made.spread = made.real;
    FabricSpec spec = made.real->fabric.spec();
    if (needs_ == Needs::estimates || spec.routing == Routing::adaptive) return made;
    spec.routing = Routing::adaptive;
    spec.flows = 1;
    made.spread = std::make_shared<const HealthyFabric>(std::move(spec));
    return made;
  });
}

std::optional<double> LayoutSite::clock(std::uint64_t gpus) const {
  const Fabrics own = fabrics(gpus);
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = clocks_.try_emplace(gpus);
  if (!is_new) return entry->second;
  try {
    return entry->second = group_.power_cap.clock(own.real->fabric, group_.costs, gpus / cluster().sites);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Job LayoutSite::place(const TrainingSpec& spec, const Fabric& fabric) const {
  JobSpec job = group_.job.value();
  job.kind = spec;
  return place_job(job, fabric, group_.seed,
                   group_.power_cap.clock(fabric, group_.costs, spec.gpus() / cluster().sites));
}

}  // namespace lightcone
