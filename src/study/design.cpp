#include "study/design.hpp"

#include <limits>

#include "campaign/campaign.hpp"
#include "packets/packet_spec.hpp"
#include "reliability/fault_trace.hpp"
#include "study/study_spec.hpp"
#include "study/unlike_sites.hpp"
#include "workload/import/job_files.hpp"

namespace lightcone {
namespace {

/// Checks the top level first, so that a misspelt table is named as such and not as missing.
Settings top_level(const Document& document) {
  const Settings settings = document.settings();
  for (const char* key :
       {"base", "name", "seed", "cluster", "sites", "fabric", "media", "job", "campaign", "checkpoint", "recovery",
        "failures", "fault", "scale_across", "study", "output", "costs", "repair", "thermal"}) {
    settings.find(key);
  }
  settings.finish();
  if (const auto base = settings.find("base")) base->refuse("must be written in the file");
  read_study(settings);
  return settings;
}

std::vector<SiteGroup> read_groups(const Design& design, Design::Slice slice) {
  std::vector<SiteGroup> groups;
  groups.reserve(design.site_documents.size());
  for (const Document& site : design.site_documents)
    groups.emplace_back(site.settings(), design.campaign, size32(groups), design.seed, slice);
  if (groups.empty()) groups.emplace_back(design.settings, design.campaign, 0, design.seed, slice);
  for (const SiteGroup& group : groups) read_packet_spec(group.settings, group.fabric);

  const Estate estate = estate_of(groups);
  for (const ScriptedFault& fault : read_scripted_faults(design.settings, estate))
    groups[fault.group].faults.push_back(fault);
  for (const ScriptedFault& fault : read_fault_trace(design.settings.table("failures"), estate))
    groups[fault.group].trace.push_back(fault);
  return groups;
}

}  // namespace

Design::Design(Document source, Slice slice)
    : document(std::move(source)),
      settings(top_level(document)),
      name(settings.get("name", "unnamed").text()),
      seed(settings.get("seed", 1).integer(0, std::numeric_limits<std::int64_t>::max())),
      site_documents(split_sites(document)),
      campaign(read_campaign(settings)),
      groups(read_groups(*this, slice)),
      fabric(groups.front().fabric) {}

std::vector<Job> Design::place_jobs() const {
  std::vector<Job> jobs;
  jobs.reserve(groups.size());
  for (const SiteGroup& group : groups) jobs.push_back(group.place_job());
  return jobs;
}

std::vector<std::string> Design::notes() const {
  std::vector<std::string> all;
  for (const SiteGroup& group : groups) {
    const std::optional<Value> file = group.settings.table("fabric").find("file");
    for (const std::string& note : group.fabric.topology().facts().notes)
      all.push_back(file ? file->text() + ": " + note : note);
    if (const auto note = group.job ? doubt_about_ranks(*group.job, group.fabric.cluster()) : std::nullopt)
      all.push_back(*note);
  }
  return all;
}

}  // namespace lightcone
