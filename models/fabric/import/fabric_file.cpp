#include "fabric/import/fabric_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fabric/cluster.hpp"
#include "fabric/import/scale_up_blocks.hpp"
#include "fabric/import/shared_survey.hpp"
#include "fabric/import/slurm_topology.hpp"
#include "fabric/topologies/clos_shape.hpp"
#include "fabric/topology_kind.hpp"
#include "fabric/transport.hpp"
#include "lightcone/random.hpp"
#include "lightcone/text_file.hpp"

namespace lightcone {
namespace {

enum class Format : std::uint8_t { ibnetdiscover, slurm, edge_list, csv };

Format read_format(const Value& name) { return name.choice<Format>({"ibnetdiscover", "slurm", "edge-list", "csv"}); }

Survey parse_file(const std::filesystem::path& file, Format format, std::uint32_t gpus_per_node,
                  const std::vector<std::string>& switches) {
  const std::string text = read_text_file(file);
  const Source source{file.string(), text};
  switch (format) {
    case Format::ibnetdiscover: return read_ibnetdiscover(source);
    case Format::slurm:
      return read_slurm_topology(source, [](const auto& path) { return read_text_file(path); }, most_gpus);
    case Format::edge_list: return read_edge_list(source, gpus_per_node);
    default: return read_cable_schedule(source, switches);
  }
}

/// Every rank reads the keys, but only one of a host parses the file and chooses its nodes.
Survey read_file(const Settings& fabric, const Settings& cluster) {
  const Format format = read_format(fabric.need("file_format"));
  const std::filesystem::path file = watched_fabric_file(fabric);
  const std::optional<Value> stated_gpus = cluster.find("gpus_per_node");
  const std::uint32_t gpus_per_node = format == Format::edge_list && stated_gpus ? stated_gpus->count(1, 256) : 1;
  const std::vector<std::string> switches =
      format == Format::csv ? PerTier(fabric.find("switches")).texts() : std::vector<std::string>();
  const std::vector<std::string> hosts = PerTier(fabric.find("hosts")).texts();
  const std::string inputs = fmt::format("{} {} {} {} {}", fabric.need("file_digest").text(), static_cast<int>(format),
                                         gpus_per_node, switches, hosts);
  return share_survey(stream_key(stream_key(0, file.string()), inputs), [&] {
    Survey survey = parse_file(file, format, gpus_per_node, switches);
    choose_nodes(survey, hosts);
    return survey;
  });
}

void describe_cluster(Survey& survey, const Settings& cluster) {
  const Value nodes = cluster.get("nodes", size32(survey.nodes));
  if (nodes.count(1, most_gpus) > survey.nodes.size())
    nodes.refuse(fmt::format("{} has only {}", survey.file, with_commas(survey.nodes.size())));
  const Value per_node = cluster.get("gpus_per_node", survey.gpus_per_node.value_or(8));
  const std::uint32_t gpus = per_node.count(1, 256);
  if (survey.gpus_per_node.value_or(gpus) != gpus)
    per_node.refuse(fmt::format("{} has {} in a server", survey.file, *survey.gpus_per_node));
  if (survey.gpu && !cluster.find("gpu") && !cluster.catalogue("gpus").find(*survey.gpu))
    survey.refuse(1, fmt::format("its GPU {} is not in the catalogue; give cluster.gpu", excerpt(*survey.gpu)));
  if (survey.gpu) cluster.get("gpu", *survey.gpu);
  form_scale_up_domains(survey, cluster, gpus, nodes.count(1, most_gpus));
  survey.nodes.resize(nodes.count(1, most_gpus));
}

std::string exact_text(Rate rate) { return fmt::format("{} Gb/s", rate.value * 8 / 1e9); }

/// SimAI gives the rate that NVLink achieves, and the transport will take its share of `scale_up_rate`. A calibrated
/// transport must still change the result, so the share that is undone here is that of its base.
void set_scale_up_rate(Rate achieved, const Settings& fabric, const Settings& cluster) {
  cluster.get("gpu", "h100-sxm");
  const Transport transport = read_transport(transport_name(fabric.get("transport", "roce")), cluster);
  cluster.get("scale_up_rate", exact_text(achieved / transport.scale_up_efficiency));
}

/// `link_rate` is the rate of the cables that have none. If all have one, it replaces the commonest rate of a level,
/// and the level's other cables keep their ratio to that. The levels that it has no entry for change as the one below.
void apply_link_rate(Survey& survey, const Settings& fabric) {
  if (const std::size_t count = survey.shared_links->without_rate; count > 0) {
    survey.notes.push_back(
        fmt::format("{} cables have no known rate, so they have fabric.link_rate", with_commas(count)));
    return;
  }
  const std::array<Rate, most_levels> usual = usual_rates(survey);
  const PerTier stated = need_per_tier(fabric.get("link_rate", exact_text(usual[0])));
  double factor = 1;
  for (std::uint32_t level = 0; level < most_levels; ++level) {
    const std::optional<Value> own = usual.at(level).value > 0 ? stated.own(level) : std::nullopt;
    if (own) factor = std::abs((own->rate() / usual.at(level)) - 1) < 1e-9 ? 1 : own->rate() / usual.at(level);
    if (own && factor != 1) {
      survey.notes.push_back(
          fmt::format("fabric.link_rate makes its {} cables of {} run at {}, and scales others alike",
                      level_name(level), to_text(usual.at(level)), to_text(own->rate())));
    }
    survey.rate_factors.push_back(factor);
  }
}

/// A file may name the nodes alone, which then get a fat-tree.
std::shared_ptr<const Topology> build(const TopologyRequest& request) {
  if (request.survey == nullptr || request.survey->shared_links->count == 0) return fat_tree_kind.build(request);
  const Settings& fabric = request.fabric;
  if (request.spec.spare_rails > 0)
    fabric.need("spare_rails").refuse("a fabric from a file has only the rails in it; use 0");
  SurveyDefaults defaults{request.spec.nics_per_node};
  const PerTier ratios(fabric.find("oversubscription"));
  const PerTier radices(fabric.find("radix"));
  for (std::uint32_t level = 0; level < most_levels; ++level) {
    defaults.rates[level] = request.rates.find(level)->rate();
    defaults.oversubscription[level] = ratios.own(level) ? ratios.own(level)->number(0.1, 1e6) : 1;
    defaults.radix[level] = radices.find(level) ? radices.find(level)->count(2, 1'000'000) : 0;
  }
  return share_topology(*request.survey, defaults);
}

}  // namespace

std::filesystem::path watched_fabric_file(const Settings& fabric) {
  std::vector<std::filesystem::path> files{fabric.need("file").file()};
  // A site's own table may leave the format to the common one.
  if (const auto format = fabric.find("file_format"); !format || read_format(*format) == Format::slurm) {
    read_slurm_lines({files[0].string(), read_text_file(files[0])},
                     [&](const std::filesystem::path& file) { return read_text_file(files.emplace_back(file)); });
  }
  watch_files(fabric, "file", files);
  return files[0];
}

std::optional<Survey> survey_fabric(const Settings& scenario) {
  const Settings fabric = scenario.table("fabric");
  const std::optional<Value> topology = fabric.find("topology");
  if (!topology && fabric.find("file")) fabric.get("topology", "file");
  if (topology ? !topology->is("file") : !fabric.find("file")) {
    if (fabric.find("file") && !scenario.table("cluster").find("nodes"))
      topology->refuse(R"(must be "file" for fabric.file to count; or else give cluster.nodes)");
    return std::nullopt;
  }
  Survey survey = read_file(fabric, scenario.table("cluster"));
  describe_cluster(survey, scenario.table("cluster"));
  if (survey.scale_up_rate) set_scale_up_rate(*survey.scale_up_rate, fabric, scenario.table("cluster"));
  if (survey.counts_links && survey.usual_links > 0) {
    apply_link_rate(survey, fabric);
    const std::uint32_t gpus = scenario.table("cluster").need("gpus_per_node").count(1, 256);
    const Value nics = fabric.get("nics_per_node", std::min(survey.usual_links, gpus));
    if (nics.count(1, gpus) > survey.usual_links)
      nics.refuse(fmt::format("most nodes of {} have only {} cables", survey.file, survey.usual_links));
  }
  return survey;
}

const TopologyKind file_kind{"file",
                             build,
                             {{"file", kinds::text},
                              tiers_key(),
                              {"file_digest", kinds::text},
                              {"file_format", read_format},
                              {"hosts", kinds::one_or_list(kinds::text)},
                              {"switches", kinds::one_or_list(kinds::text)}}};

}  // namespace lightcone
