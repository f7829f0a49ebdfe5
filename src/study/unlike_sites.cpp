#include "study/unlike_sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "fabric/cluster.hpp"
#include "fabric/import/fabric_file.hpp"
#include "lightcone/text_file.hpp"
#include "workload/import/job_files.hpp"

namespace lightcone {
namespace {

const SettingNode& child_of(const SettingNode& table, const std::string& key) {
  return std::get<SettingNode::Map>(table.value).at(key);
}

/// Each site reads a copy of the scenario, and the original must hold the files' full paths and digests too.
void watch_files_of(const Settings& tables) {
  const std::optional<Value> topology = tables.table("fabric").find("topology");
  if (tables.table("fabric").find("file") && (!topology || topology->is("file")))
    watched_file(tables.table("fabric"), "file");
  watch_job_files(tables.table("job"));
}

Document scenario_of(const Document& document, const Settings& own, const std::string& site) {
  if (const auto sites = own.find("sites")) sites->refuse("belongs in [cluster]");
  if (const auto model = own.table("job").find("model")) model->refuse("all sites train one model; name it in [job]");
  std::vector<Change> changes{{"cluster.sites", {std::int64_t{1}, document.root().origin}}};
  for (const auto& [key, value] :
       std::get<SettingNode::Map>(child_of(child_of(document.root(), "sites"), site).value)) {
    const bool is_table = key == "job" || key == "fabric";
    if (is_table) own.table(key);
    changes.push_back({is_table ? key : fmt::format("cluster.\"{}\"", key), value});
  }
  return document.with(changes);
}

/// Whole shares by weight. What rounding leaves goes to the largest remainders.
std::vector<std::uint64_t> share_out(std::uint64_t whole, const std::vector<std::uint64_t>& weights) {
  const std::uint64_t sum = std::reduce(weights.begin(), weights.end());
  std::vector<std::uint64_t> shares;
  std::multimap<std::uint64_t, std::size_t, std::greater<>> remainders;
  std::uint64_t left = whole;
  for (const std::uint64_t weight : weights) {
    remainders.emplace(whole * weight % sum, shares.size());
    left -= shares.emplace_back(whole * weight / sum);
  }
  for (auto largest = remainders.begin(); left > 0; --left) ++shares[largest++->second];
  return shares;
}

/// Gives each site that does not state a key of [job] its share of the whole job's. Returns each site's.
std::vector<std::uint64_t> divide(const Settings& scenario, const char* key, std::vector<std::uint64_t> weights,
                                  std::vector<Document>& sites) {
  const std::optional<Value> whole = scenario.table("job").find(key);
  std::vector<std::uint64_t> counts(sites.size());
  for (std::size_t site = 0; site < sites.size(); ++site) {
    const auto own = scenario.table("sites").table(std::to_string(site)).table("job").find(key);
    if (own) counts[site] = own->count(1, 100'000'000);
    if (own) weights[site] = 0;
  }
  if (!whole) return counts;
  const std::uint64_t stated = std::reduce(counts.begin(), counts.end());
  const std::uint64_t total = whole->count(1, 100'000'000);
  const bool all_stated = std::ranges::count(counts, 0) == 0;
  if (all_stated ? stated != total : stated >= total)
    whole->refuse(fmt::format("is for all sites together, but [sites] gives {} {}",
                              all_stated ? "them" : "some of them", stated));
  if (all_stated) return counts;
  const std::vector<std::uint64_t> shares = share_out(total - stated, weights);
  for (std::size_t site = 0; site < sites.size(); ++site) {
    if (counts[site] > 0) continue;
    if (shares[site] == 0) whole->refuse(fmt::format("leaves none for site {}", site));
    counts[site] = shares[site];
    const std::string& origin = child_of(child_of(sites[site].root(), "job"), key).origin;
    const SettingNode share{static_cast<std::int64_t>(shares[site]), fmt::format("{} (site {}'s share)", origin, site)};
    sites[site] = sites[site].with({{fmt::format("job.{}", key), share}});
  }
  return counts;
}

}  // namespace

std::vector<Document> split_sites(const Document& document) {
  const Settings scenario = document.settings();
  const Settings unlike = scenario.table("sites");
  if (unlike.keys().empty()) return {};
  const std::uint32_t count = read_site_count(scenario.table("cluster"));
  std::set<std::string> numbers;
  for (std::uint32_t site = 0; site < count; ++site) numbers.insert(std::to_string(site));
  for (const std::string& key : unlike.keys()) {
    if (numbers.contains(key)) continue;
    unlike.need(key).refuse(
        fmt::format("sites go by their numbers, which with cluster.sites = {} are 0 to {}", count, count - 1));
  }

  watch_files_of(scenario);
  if (scenario.table("costs").find("parts")) watched_file(scenario.table("costs"), "parts");
  for (const std::string& key : unlike.keys()) watch_files_of(unlike.table(key));

  std::vector<Document> sites;
  std::vector<std::uint64_t> gpus;
  for (std::uint32_t site = 0; site < count; ++site) {
    sites.push_back(scenario_of(document, unlike.table(std::to_string(site)), std::to_string(site)));
    survey_fabric(sites.back().settings());
    gpus.push_back(read_cluster(sites.back().settings().table("cluster")).gpus());
  }
  if (const std::uint64_t all = std::reduce(gpus.begin(), gpus.end()); all > most_gpus) {
    unlike.refuse(fmt::format("make {} GPUs in all, and the limit is {}", with_commas(all), with_commas(most_gpus)));
  }
  std::vector<std::uint64_t> replicas = divide(scenario, "dp", gpus, sites);
  std::ranges::replace(replicas, 0, 1);
  divide(scenario, "global_batch", replicas, sites);
  return sites;
}

}  // namespace lightcone
