// Lays each table of [sites] over the common keys, and shares the job's model copies and batch among the sites.
#include "design/unlike_sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "design/site_group.hpp"
#include "fabric/cluster.hpp"
#include "fabric/import/fabric_file.hpp"
#include "fabric/site_names.hpp"
#include "lightcone/text_file.hpp"
#include "scale_across/batch_shares.hpp"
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
    watched_fabric_file(tables.table("fabric"));
  watch_job_files(tables.table("job"));
}

/// Returns the scenario of one site, in which the site's `own` table is laid over the common keys.
Document scenario_of(const Document& document, const Settings& own, const std::string& site) {
  if (const auto sites = own.find("sites")) sites->refuse("belongs in [cluster]");
  if (const auto model = own.table("job").find("model")) model->refuse("all sites train one model; name it in [job]");
  std::vector<Change> changes{{"cluster.sites", {std::int64_t{1}, document.root().origin}}};
  for (const auto& [key, value] :
       std::get<SettingNode::Map>(child_of(child_of(document.root(), "sites"), site).value)) {
    if (key == "name") continue;
    const bool is_table = key == "job" || key == "fabric";
    if (is_table) own.table(key);
    changes.push_back({is_table ? key : fmt::format("cluster.\"{}\"", key), value});
  }
  return document.with(changes);
}

/// Divides a whole number in proportion to the weights. What rounding leaves goes to the largest remainders.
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

std::optional<Value> stated_by(const Settings& scenario, std::size_t site, const char* key) {
  return scenario.table("sites").table(std::to_string(site)).table("job").find(key);
}

/// Sets a key of a site's [job] to its share of the whole job's.
void give_share(const Document& whole, const char* key, std::uint64_t share, std::uint32_t site,
                std::vector<Document>& sites) {
  const std::string& origin = child_of(child_of(whole.root(), "job"), key).origin;
  const SettingNode value{static_cast<std::int64_t>(share),
                          fmt::format("{} (site {}'s share)", origin, SiteNames(whole.settings()).label(site))};
  sites[site] = sites[site].with({{fmt::format("job.{}", key), value}});
}

/// Gives each site that does not state a key of [job] its share of the whole job's. Returns every site's value.
std::vector<std::uint64_t> divide(const Document& document, const char* key, std::vector<std::uint64_t> weights,
                                  std::vector<Document>& sites) {
  const Settings scenario = document.settings();
  const std::optional<Value> whole = scenario.table("job").find(key);
  std::vector<std::uint64_t> counts(sites.size());
  for (std::size_t site = 0; site < sites.size(); ++site) {
    const auto own = stated_by(scenario, site, key);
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
  for (std::uint32_t site = 0; site < size32(sites); ++site) {
    if (counts[site] > 0) continue;
    if (shares[site] == 0) whole->refuse(fmt::format("leaves none for site {}", SiteNames(scenario).label(site)));
    counts[site] = shares[site];
    give_share(document, key, shares[site], site, sites);
  }
  return counts;
}

/// Shares the batch anew among the sites that state none, by their speeds. A site's own measured step holds only for
/// the batch that it was measured with, so that site keeps its share.
void balance_batch(const Document& document, std::vector<Document>& sites) {
  const Settings scenario = document.settings();
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t site = 0; site < size32(sites); ++site) {
    const Settings job = sites[site].settings().table("job");
    const bool is_simulated = job.find("model") && !stated_by(scenario, site, "step_time") && !job.find("trace");
    if (is_simulated && !stated_by(scenario, site, "global_batch")) numbers.push_back(site);
  }
  if (numbers.size() < 2) return;

  // Reading records defaults, so this reads copies of the scenarios. They all get the same seed, so that the shares do
  // not change with a study's seeds. That makes each pass for site 0, so none gets the deliveries.
  std::deque<Document> copies;
  const ScaleAcross across = read_scale_across(copies.emplace_back(document.with({})).settings());
  std::deque<SiteGroup> groups;
  std::vector<SiteJob> jobs;
  for (const std::uint32_t site : numbers) {
    const Settings own = copies.emplace_back(sites[site].without("delivery")).settings();
    in_site(document, site, [&] {
      const SiteGroup& group = groups.emplace_back(own, across, 0, 1, SiteGroup::Slice::of_job);
      // A measured step is for GPUs with no power cap, and so are the shares that it was measured with.
      jobs.push_back({group.job.value(), group.fabric, own.table("job").find("step_time") ? 1 : group.clock()});
    });
  }
  const std::optional<std::vector<std::uint64_t>> shares = share_batch_by_speed(jobs);
  for (std::size_t place = 0; shares && place < numbers.size(); ++place)
    give_share(document, "global_batch", (*shares)[place], numbers[place], sites);
}

bool are_alike(const Settings& sites) {
  return std::ranges::all_of(sites.keys(), [&](const std::string& key) { return only_names_site(sites.table(key)); });
}

}  // namespace

void refuse_in_site(const InputError& error, const Document& whole, std::uint32_t site) {
  const std::string name = "site " + SiteNames(whole.settings()).label(site);
  if (are_alike(whole.settings().table("sites")) || std::string_view(error.what()).find(name) != std::string_view::npos)
    throw InputError(error);
  const std::string reason = fmt::format("{}; this is in {}", error.reason(), name);
  if (error.place().empty()) throw InputError(reason);
  throw InputError(error.place(), reason);
}

std::vector<Document> split_sites(const Document& document) {
  const Settings scenario = document.settings();
  const Settings unlike = scenario.table("sites");
  if (unlike.keys().empty()) return {};
  const std::uint32_t count = read_site_count(scenario.table("cluster"));
  std::set<std::string> numbers;
  for (std::uint32_t site = 0; site < count; ++site) numbers.insert(std::to_string(site));
  for (const std::string& key : unlike.keys()) {
    if (numbers.contains(key)) continue;
    unlike.need(key).refuse(fmt::format(
        "sites go by their numbers, which with cluster.sites = {} are 0 to {}; a site's table may give it a name",
        count, count - 1));
  }
  const SiteNames checked_names(scenario);
  if (are_alike(unlike)) return {};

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
  std::vector<std::uint64_t> model_copies = divide(document, "dp", gpus, sites);
  std::ranges::replace(model_copies, 0, 1);
  divide(document, "global_batch", model_copies, sites);
  balance_batch(document, sites);
  return sites;
}

}  // namespace lightcone
