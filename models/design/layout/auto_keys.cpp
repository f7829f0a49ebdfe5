// Reads which keys are free in each site, sets up their searches, and writes the answer as changes to the scenario.
#include "design/layout/auto_keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <variant>

#include "design/layout/batch_split.hpp"
#include "design/step_inputs.hpp"
#include "design/unlike_sites.hpp"
#include "fabric/bill.hpp"
#include "lightcone/random.hpp"
#include "workload/job_limits.hpp"

namespace lightcone {
namespace {

using Map = SettingNode::Map;

bool is_auto(const SettingNode* node) {
  const auto* const text = node != nullptr ? std::get_if<std::string>(&node->value) : nullptr;
  return text != nullptr && *text == "auto";
}

KeyPath under(KeyPath table, std::string_view key) {
  table.emplace_back(key);
  return table;
}

KeyPath job_of_site(std::size_t site) { return {"sites", std::to_string(site), "job"}; }

/// Returns the paths of [job] and of each site's own.
std::vector<KeyPath> job_tables(const Document& scenario) {
  std::vector<KeyPath> tables{{"job"}};
  const SettingNode* const sites = scenario.find({"sites"});
  if (const Map* const map = sites != nullptr ? std::get_if<Map>(&sites->value) : nullptr) {
    for (const auto& [name, site] : *map) tables.push_back({"sites", name, "job"});
  }
  return tables;
}

/// Returns every key that is "auto", by its whole name.
std::vector<Change> auto_settings(const Document& scenario) {
  std::vector<Change> found;
  for (const KeyPath& table : job_tables(scenario)) {
    for (const std::string_view key : layout_keys) {
      const KeyPath path = under(table, key);
      if (is_auto(scenario.find(path)))
        found.push_back({fmt::format("{}", fmt::join(path, ".")), *scenario.find(path)});
    }
  }
  return found;
}

/// Returns the value of a key of [job] that holds for a site, or null if there is none.
const SettingNode* value_in(const Document& scenario, std::size_t site, std::string_view key) {
  const SettingNode* const own = scenario.find(under(job_of_site(site), key));
  return own != nullptr ? own : scenario.find(under({"job"}, key));
}

LayoutKeys free_keys(const Document& scenario, std::size_t site) {
  LayoutKeys keys;
  for (const std::string_view key : layout_keys) {
    if (is_auto(value_in(scenario, site, key))) keys.add(key);
  }
  return keys;
}

void erase_auto_keys(SettingNode& job) {
  Map* const keys = std::get_if<Map>(&job.value);
  if (keys == nullptr) return;
  std::erase_if(*keys, [](const auto& entry) {
    return std::ranges::count(layout_keys, entry.first) > 0 && is_auto(&entry.second);
  });
}

/// Refuses what no search could make sense of, before a reader finds fault with a default that stands for "auto".
Document checked_copy(const Document& scenario) {
  const SettingNode* const copies = scenario.find({"job", "dp"});
  for (const Change& setting : auto_settings(scenario)) {
    const KeyPath path = setting.path();
    const KeyPath table(path.begin(), path.end() - 1);
    const auto has = [&](std::string_view key) {
      const SettingNode* const own = scenario.find(under(table, key));
      return own != nullptr ? own : scenario.find(under({"job"}, key));
    };
    if (has("model") == nullptr || has("trace") != nullptr)
      setting.refuse(R"("auto" needs a job.model to search the layouts of, and no trace)");
    const SettingNode* const sizes = has("layers_per_stage");
    if ((path.back() == "pp" || path.back() == "virtual_stages") && sizes != nullptr && !is_auto(sizes))
      setting.refuse(R"(cannot be "auto" while layers_per_stage lists the stages; set that to "auto" too)");
    if (path.back() == "dp" && copies != nullptr && !is_auto(copies))
      setting.refuse(R"(cannot be "auto" while job.dp gives the sum of all sites; set that to "auto" too)");
  }
  return scenario.with({});
}

SettingNode number(std::uint64_t value) { return {static_cast<std::int64_t>(value)}; }

}  // namespace

bool has_auto_keys(const Document& scenario) { return !auto_settings(scenario).empty(); }

Document with_any_layout(Document scenario) {
  if (!has_auto_keys(scenario)) return scenario;
  for (const std::string table : {"job", "sites"}) {
    if (scenario.find({table}) == nullptr) continue;
    SettingNode node = *scenario.find({table});
    if (table == "job") erase_auto_keys(node);
    if (Map* const sites = table == "sites" ? std::get_if<Map>(&node.value) : nullptr) {
      for (auto& [name, site] : *sites) {
        if (Map* const own = std::get_if<Map>(&site.value); own != nullptr && own->contains("job"))
          erase_auto_keys(own->at("job"));
      }
    }
    scenario = scenario.without(table).with({{table, std::move(node)}});
  }
  return scenario;
}

void refuse_auto_beside_measured_step(const Document& scenario) {
  const std::vector<Change> found = auto_settings(scenario);
  for (const KeyPath& table : job_tables(scenario)) {
    if (found.empty() || scenario.find(under(table, "step_time")) == nullptr) continue;
    found.front().refuse(
        R"(cannot be "auto" beside a step_time, which was measured with one layout; remove the time, or write that )"
        R"(layout here and set "auto" in a study.variant)");
  }
}

std::vector<Change> searched_settings(const Document& resolved) {
  std::vector<Change> settings;
  const SettingNode* const searched = resolved.find({"job", "searched"});
  const auto* const names = searched != nullptr ? std::get_if<SettingNode::List>(&searched->value) : nullptr;
  if (names == nullptr) return settings;
  // Where sites differ, each has its own layout and its own share of the batch.
  std::vector<KeyPath> tables = job_tables(resolved);
  SettingNode::List keys = *names;
  if (resolved.find(under(job_of_site(0), "global_batch")) != nullptr) {
    tables.erase(tables.begin());
    keys.push_back({std::string("global_batch")});
  }
  for (const KeyPath& table : tables) {
    for (const SettingNode& name : keys) {
      const KeyPath path = under(table, std::get<std::string>(name.value));
      if (const SettingNode* const value = resolved.find(path))
        settings.push_back({fmt::format("{}", fmt::join(path, ".")), *value});
    }
  }
  return settings;
}

std::size_t JobLayout::slowest() const {
  return std::ranges::max_element(sites, {}, &SimulatedLayout::step) - sites.begin();
}

JobSearch::JobSearch(const Team& team, const Document& scenario, SearchOptions options)
    : team_(team),
      scenario_(checked_copy(scenario)),
      options_(std::move(options)),
      design_(with_any_layout(scenario.with({}))) {
  for (const SiteGroup& group : design_.groups) {
    if (!group.job || !std::holds_alternative<TrainingSpec>(group.job->kind))
      group.settings.table("job").refuse("needs a model to search the layouts of, in every site");
    check_precision(std::get<TrainingSpec>(group.job->kind), group.fabric.cluster().gpu, group.job->settings);
    sites_.emplace_back(group);
  }
}

/// The step's inputs hold the clock of the arbitrary layout, which says little of what a site's cap leaves the others.
std::string JobSearch::key() const {
  std::string text = StepInputs(design_).hex_digest();
  for (const Change& setting : auto_settings(scenario_)) text += setting.key + " ";
  text += fmt::format("{} ", design_.across.method->splits_job());
  for (const SiteGroup& group : design_.groups) {
    text += fmt::format("{} ", value_in(scenario_, group.first_site, "expert_overlap") != nullptr);
    if (!group.settings.table("cluster").find("power_cap")) continue;
    text += fmt::format("{} {} {} ", group.costs.pue, group.costs.node_power.value,
                        make_bill(group.fabric, group.costs).total.power.value);
  }
  return fmt::format("{:016x}", stream_key(0, text));
}

LayoutSpace JobSearch::space_of(std::size_t group, std::uint32_t batch) const {
  TrainingSpec job = std::get<TrainingSpec>(design_.groups[group].job.value().kind);
  job.global_batch = batch;
  LayoutSpace space(job, free_keys(scenario_, group), sites_[group].cluster(),
                    value_in(scenario_, group, "expert_overlap") == nullptr);
  space.most_gpus = sites_[group].most_gpus();
  return space;
}

std::vector<std::uint32_t> JobSearch::batches() const {
  std::vector<BatchTaker> takers;
  for (std::size_t group = 0; group < sites_.size(); ++group) {
    const auto step_with = [this, group](std::uint32_t batch) {
      return LayoutSearch(team_, space_of(group, batch), sites_[group]).estimate();
    };
    const TrainingSpec& job = std::get<TrainingSpec>(design_.groups[group].job.value().kind);
    takers.push_back({job.global_batch, scenario_.find(under(job_of_site(group), "global_batch")) != nullptr,
                      sites_[group].cluster().gpu.peak_flops * static_cast<double>(sites_[group].most_gpus()),
                      step_with});
  }
  if (options_.progress && takers.size() > 1) options_.progress("Sharing the batch among the sites");
  return split_batch(takers);
}

std::vector<Change> JobSearch::settings_for(const std::vector<SimulatedLayout>& layouts) const {
  const bool are_alike = design_.site_documents.empty();
  std::vector<Change> settings;
  std::uint64_t copies = 0;
  for (std::size_t group = 0; group < layouts.size(); ++group) {
    const LayoutSpace& space = searches_[group].space();
    const TrainingSpec spec = space.job_under(layouts[group].layout);
    const std::string table = are_alike ? "job." : fmt::format("sites.{}.job.", group);
    for (const auto& [key, value] : settings_of(spec, space.free)) settings.push_back({table + key, value});
    if (!are_alike) settings.push_back({table + "global_batch", number(spec.global_batch)});
    copies += spec.dp;
  }
  if (are_alike) return settings;

  // No site reads the common keys any more, but they must still be valid.
  const TrainingSpec first = searches_[0].space().job_under(layouts[0].layout);
  for (const Change& setting : auto_settings(scenario_)) {
    if (const KeyPath path = setting.path(); path.size() == 2)
      settings.push_back({setting.key, path[1] == "dp" ? number(copies) : settings_of(first, {path[1]})[0].value});
  }
  return settings;
}

std::vector<JobLayout> JobSearch::find(std::size_t count, std::size_t least_count) {
  if (searches_.empty()) {
    for (const std::uint32_t batch : batches()) {
      const std::size_t group = searches_.size();
      searches_.emplace_back(team_, space_of(group, batch), sites_[group], options_);
    }
  }
  std::size_t longest = 0;
  for (std::uint32_t group = 0; LayoutSearch & search : searches_) {
    in_site(design_.document, group++, [&] { search.find(count, least_count); });
    longest = std::max(longest, search.ranking().size());
  }
  std::vector<JobLayout> layouts(std::min(count, longest));
  for (std::size_t place = 0; place < layouts.size(); ++place) {
    for (const LayoutSearch& search : searches_)
      layouts[place].sites.push_back(search.ranking()[std::min(place, search.ranking().size() - 1)]);
    layouts[place].settings = settings_for(layouts[place].sites);
  }
  return layouts;
}

std::vector<EstimatedLayout> JobSearch::next_best(std::size_t count) const {
  std::vector<EstimatedLayout> layouts;
  if (!design_.site_documents.empty()) return layouts;
  for (const auto& [step, layout] : searches_.front().next_best()) {
    if (layouts.size() < count) layouts.push_back({settings_for({{.layout = layout}}), step});
  }
  return layouts;
}

const std::vector<Change>& LayoutResolver::best_of(JobSearch& search) {
  const std::string key = search.key();
  if (refused_.contains(key)) throw InputError(refused_.at(key));
  if (found_.contains(key)) return found_.at(key);
  if (auto recalled = memory_.recall ? memory_.recall(key) : std::nullopt) return found_[key] = std::move(*recalled);
  try {
    found_.emplace(key, search.find(1).front().settings);
  } catch (const MalformedInput&) {
    throw;
  } catch (const InputError& error) {
    refused_.emplace(key, error);
    throw;
  }
  if (memory_.keep) memory_.keep(key, found_.at(key));
  return found_.at(key);
}

std::vector<Change> LayoutResolver::resolve(const Document& scenario, Design::Measured measured) {
  const std::vector<Change> free = auto_settings(scenario);
  if (free.empty()) return {};
  if (measured == Design::Measured::here) refuse_auto_beside_measured_step(scenario);
  JobSearch search(team_, scenario, options_);
  std::vector<Change> changes = best_of(search);
  LayoutKeys searched;
  for (const Change& setting : free) searched.add(setting.path().back());
  SettingNode::List names;
  for (const std::string_view name : searched.names()) names.push_back({std::string(name)});
  changes.push_back({"job.searched", {std::move(names)}});
  for (Change& change : changes) change.value.origin = free.front().value.origin + R"( (chosen for "auto"))";
  return changes;
}

}  // namespace lightcone
