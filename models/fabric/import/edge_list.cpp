#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fabric/import/survey.hpp"
#include "lightcone/error.hpp"
#include "lightcone/id.hpp"

namespace lightcone {
namespace {

using Role = Survey::Role;

/// The counts in a file's first line. ASTRA-sim gives the vertices, the switches and the links. SimAI gives the
/// vertices, the GPUs in a server, the NVSwitches, the other switches, the links, and the GPU's name.
struct Counts {
  std::uint32_t vertices;
  std::uint32_t gpus_per_node;
  /// This many of the switches, from the first on, are NVSwitches.
  std::uint32_t nvswitches;
  std::uint32_t switches;
  std::uint32_t links;
};

/// Returns the catalogue's name for one of SimAI's GPUs. An A800 is an A100 with slower NVLink, whose rate the file
/// gives. Any other name is left for the catalogue to know or refuse.
std::string gpu_named(std::string_view word) {
  static const std::map<std::string, std::string> names{
      {"a100", "a100-80gb"}, {"a800", "a100-80gb"}, {"h100", "h100-sxm"}};
  const auto found = names.find(lower_case(word));
  return found == names.end() ? lower_case(word) : found->second;
}

class Reader {
 public:
  Reader(const Source& source, std::uint32_t gpus_per_node)
      : survey_{.file = source.name, .hosts_in_order = true}, lines_(lines_of(source)) {
    std::erase_if(lines_, [](const Line& line) { return line.text.starts_with('#'); });
    read_counts(gpus_per_node);
    read_switches();
    if (lines_.size() - next_ != counts_.links) {
      survey_.refuse(lines_.back().number,
                     fmt::format("{} links end here, but the first line says {}{}", lines_.size() - next_,
                                 counts_.links, lines_.size() - next_ < counts_.links ? "; is the file cut off?" : ""));
    }
    number_gpus();
    for (; next_ < lines_.size(); ++next_) read_link(lines_[next_]);
    if (!scale_up_.empty()) survey_.scale_up_rate = scale_up_.begin()->second;
    if (std::ranges::any_of(scale_up_, [&](const auto& gpu) { return gpu.second != survey_.scale_up_rate; }))
      survey_.refuse(lines_[0].number, "its GPUs have unequal rates to their NVSwitches, and a cluster has one");
  }

  Survey take() && { return std::move(survey_); }

 private:
  struct Vertex {
    enum Kind : std::uint8_t { gpu, nvswitch, network_switch } kind = gpu;
    std::uint32_t device = 0;
    std::uint32_t slot = 0;  // a GPU's place in its node
  };

  std::uint32_t number(std::string_view word, std::uint32_t line, std::uint64_t limit) const {
    const std::uint64_t value = whole_number(word).value_or(limit);
    if (value >= limit) survey_.refuse(line, fmt::format("{}: expected a whole number below {}", excerpt(word), limit));
    return static_cast<std::uint32_t>(value);
  }

  void read_counts(std::uint32_t gpus_per_node) {
    const Line first = lines_.empty() ? Line{1, ""} : lines_[next_++];
    const std::vector<std::string_view> words = words_of(first.text);
    const auto count = [&](std::size_t place) { return number(words[place], first.number, 100'000'000); };
    if (words.size() == 3) {
      counts_ = {count(0), gpus_per_node, 0, count(1), count(2)};
    } else if (words.size() == 5 || words.size() == 6) {
      counts_ = {count(0), count(1), count(2), count(2) + count(3), count(4)};
      if (words.size() == 6) survey_.gpu = gpu_named(words[5]);
    } else {
      survey_.refuse(first.number, "expected ASTRA-sim's three counts, or SimAI's five and the name of a GPU");
    }
    if (counts_.switches >= counts_.vertices) survey_.refuse(first.number, "its counts leave no GPUs");
    const std::uint32_t gpus = counts_.vertices - counts_.switches;
    if (gpus > counts_.links) survey_.refuse(first.number, "its counts give fewer links than GPUs");
    if (counts_.gpus_per_node == 0 || counts_.gpus_per_node > 256 || gpus % counts_.gpus_per_node != 0)
      survey_.refuse(first.number, fmt::format("its {} GPUs do not make nodes of {}", gpus, counts_.gpus_per_node));
    survey_.gpus_per_node = counts_.gpus_per_node;
  }

  void read_switches() {
    while (switches_.size() < counts_.switches) {
      if (next_ == lines_.size())
        survey_.refuse(lines_.back().number, "the switches' numbers end early; is the file cut off?");
      const Line& line = lines_[next_++];
      for (const std::string_view word : words_of(line.text)) {
        const auto kind = switches_.size() < counts_.nvswitches ? Vertex::nvswitch : Vertex::network_switch;
        if (switches_.size() == counts_.switches ||
            !switches_.emplace(number(word, line.number, counts_.vertices), kind).second)
          survey_.refuse(line.number, fmt::format("expected the numbers of {} different switches", counts_.switches));
      }
    }
  }

  void number_gpus() {
    vertices_.resize(counts_.vertices);
    for (std::uint32_t id = 0, gpus = 0; id < counts_.vertices; ++id) {
      Vertex& vertex = vertices_[id];
      if (const auto found = switches_.find(id); found != switches_.end()) vertex.kind = found->second;
      if (vertex.kind == Vertex::nvswitch) continue;
      const bool is_gpu = vertex.kind == Vertex::gpu;
      const std::string name =
          is_gpu ? fmt::format("node{}", gpus / counts_.gpus_per_node) : fmt::format("switch{}", id);
      vertex.device = survey_.device(name, {name, is_gpu ? Role::host : Role::network_switch, lines_[0].number});
      if (is_gpu) vertex.slot = gpus++ % counts_.gpus_per_node;
    }
  }

  double quantity(std::string_view word, Dimension dimension, std::uint32_t line) const {
    try {
      return parse_quantity(word, dimension);
    } catch (const InputError& error) {
      survey_.refuse(line, fmt::format("{}: {}", excerpt(word), error.what()));
    }
  }

  void read_link(const Line& line) {
    const std::vector<std::string_view> words = words_of(line.text);
    if (words.size() != 5 || !real_number(words[4]))
      survey_.refuse(line.number, "expected two ends, a rate, a delay and an error rate, as in 0 8 400Gbps 0.0005ms 0");
    std::uint32_t from = number(words[0], line.number, counts_.vertices);
    std::uint32_t to = number(words[1], line.number, counts_.vertices);
    if (vertices_[from].kind > vertices_[to].kind) std::swap(from, to);
    const Rate rate{quantity(words[2], Dimension::rate, line.number)};
    const Seconds delay{quantity(words[3], Dimension::time, line.number)};
    if (rate.value == 0) survey_.refuse(line.number, "a link's rate must be more than zero");
    if (vertices_[from].kind == Vertex::nvswitch) survey_.refuse(line.number, "an NVSwitch may be joined only to GPUs");
    if (real_number(words[4]) != 0)
      survey_.refuse(line.number,
                     "an error rate for one link is not built; set it to 0, and give a slow link as a [[fault]]");
    if (vertices_[to].kind == Vertex::nvswitch) {
      scale_up_[from] += rate;
    } else {
      survey_.add({vertices_[from].device, vertices_[to].device, line.number, std::to_string(vertices_[from].slot),
                   rate, std::nullopt, delay});
    }
  }

  Survey survey_;
  std::vector<Line> lines_;
  std::size_t next_ = 0;
  Counts counts_{};
  std::map<std::uint32_t, Vertex::Kind> switches_;
  std::vector<Vertex> vertices_;
  std::map<std::uint32_t, Rate> scale_up_;  // each GPU's total rate to NVSwitches
};

}  // namespace

Survey read_edge_list(const Source& source, std::uint32_t gpus_per_node) {
  return Reader(source, gpus_per_node).take();
}

}  // namespace lightcone
