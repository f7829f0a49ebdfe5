#pragma once

#include <optional>
#include <string>
#include <vector>

#include "campaign/site_group.hpp"
#include "scenario/document.hpp"

namespace lightcone {

/// One design point: a scenario with every key checked, and its fabrics built. Whether the job fits the cluster is
/// left to the commands that run it.
struct Design {
  using Slice = SiteGroup::Slice;

  explicit Design(Document source, Slice slice = Slice::of_job);

  /// Each group's part of the job. Refuses a scenario that has no job, or one that does not fit.
  std::vector<Job> place_jobs() const;

  /// What was made of the fabrics' files, where they leave room for doubt.
  std::vector<std::string> notes() const;
  /// The first group's.
  Job place_job() const { return groups.front().place_job(); }

  Document document;
  Settings settings;
  std::string name;
  std::uint64_t seed;
  std::vector<Document> site_documents;  // none if the sites are alike
  CampaignSpec campaign;
  std::vector<SiteGroup> groups;
  const Fabric& fabric;  // of the first group, and so of all sites if they are alike
};

}  // namespace lightcone
