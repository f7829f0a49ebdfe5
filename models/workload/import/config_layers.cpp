#include "workload/import/config_layers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "workload/transformer.hpp"

namespace lightcone {
namespace {

using Json = ModelConfig::Json;
using Flags = std::vector<bool>;

template <class Rule>
Flags by_rule(std::uint32_t layers, Rule rule) {
  Flags flags(layers);
  for (std::uint32_t layer = 0; layer < layers; ++layer) flags[layer] = rule(layer);
  return flags;
}

/// Reads a list that has a kind for each layer, and perhaps for those that predict further tokens. `yes` and `no` list
/// the kinds that are built.
std::optional<Flags> read_kinds(const ModelConfig& config, std::string_view keys, std::uint32_t layers,
                                std::string_view yes, std::string_view no) {
  const Json* const list = config.find(keys);
  if (list == nullptr) return std::nullopt;
  if (!list->is_array() || list->size() < layers || list->size() > layers + read_mtp_layers(config))
    config.refuse(keys, fmt::format("must be a list with an entry for each of the {} layers", layers));
  return by_rule(layers, [&](std::uint32_t layer) {
    const Json& entry = list->at(layer);
    const std::string kind = entry.is_string()   ? entry.get<std::string>()
                             : entry.is_number() ? fmt::format("{}", entry.get<double>())
                                                 : entry.type_name();
    if (std::ranges::count(words_of(yes), kind) > 0) return true;
    if (std::ranges::count(words_of(no), kind) > 0) return false;
    config.refuse(keys, fmt::format("has {} layers that are not built; give job.model as a table", excerpt(kind)));
  });
}

/// Reads the numbers of some layers, from a list or from a text such as "3,4,5".
std::optional<Flags> read_numbers(const ModelConfig& config, std::string_view keys, std::uint32_t layers) {
  const Json* const list = config.find(keys);
  if (list == nullptr) return std::nullopt;
  Flags flags(layers);
  const auto mark = [&](std::optional<std::uint64_t> layer) {
    if (!layer) config.refuse(keys, "must list the numbers of layers");
    if (*layer < layers) flags[*layer] = true;
  };
  if (list->is_array()) {
    for (const Json& entry : *list)
      mark(entry.is_number_unsigned() ? std::optional(entry.get<std::uint64_t>()) : std::nullopt);
    return flags;
  }
  if (!list->is_string()) mark(std::nullopt);
  for (const std::string_view word : words_of(list->get_ref<const std::string&>(), ", ")) mark(whole_number(word));
  return flags;
}

/// Reads the rule for a file that has no list: every Nth layer is full, or letters such as LLLG repeat, or the first
/// so many layers are full.
Flags read_window_rule(const ModelConfig& config, std::uint32_t layers) {
  constexpr std::string_view keys = "sliding_window_pattern _sliding_window_pattern global_attn_every_n_layers";
  if (const std::string letters = config.word(keys); !letters.empty()) {
    if (letters.find_first_not_of("lg") != std::string::npos) config.refuse(keys, "must be a number, or such as LLLG");
    return by_rule(layers, [&](std::uint32_t layer) { return letters[layer % letters.size()] == 'l'; });
  }
  const std::uint32_t period = config.count(keys, 0, Transformer::most_layers, 0);
  const std::uint32_t first = config.count("max_window_layers", 0, Transformer::most_layers, 0);
  return by_rule(layers, [&](std::uint32_t layer) { return period > 0 ? (layer + 1) % period != 0 : layer >= first; });
}

/// Llama 4's layers are chunked if they have rotary embeddings.
Flags read_chunk_rule(const ModelConfig& config, std::uint32_t layers) {
  const Json* const list = config.find("no_rope_layers");
  if (list != nullptr && !list->empty()) return *read_kinds(config, "no_rope_layers", layers, "1", "0");
  const std::uint32_t period = config.count("no_rope_layer_interval", 1, Transformer::most_layers);
  return by_rule(layers, [&](std::uint32_t layer) { return (layer + 1) % period != 0; });
}

}  // namespace

std::uint32_t read_mtp_layers(const ModelConfig& config) {
  const std::uint32_t layers = config.count(
      "num_nextn_predict_layers num_mtp_layers mtp_num_layers mtp_num_hidden_layers num_mtp_modules", 0, 64, 0);
  return config.flag("use_mtp", true) ? layers : 0;
}

LayerWindows read_windows(const ModelConfig& config, std::uint32_t layers) {
  if (const auto softmax = read_kinds(config, "attn_type_list", layers, "1", "0");
      softmax && std::ranges::count(*softmax, false) > 0) {
    config.refuse("attn_type_list", "describes linear-attention layers that are not built; give job.model as a table");
  }
  std::optional<Flags> listed =
      read_kinds(config, "layer_types attention_layers hybrid_layer_pattern", layers,
                 "sliding_attention chunked_attention local 1", "full_attention attention global 0");
  const Flags ruled = read_window_rule(config, layers);
  constexpr std::string_view keys = "sliding_window sliding_window_size window_size attn_config.sliding_window_size";
  const bool slides = config.flag("use_sliding_window", true);
  // Some files write -1 for no window.
  const bool is_off = config.find(keys) != nullptr && *config.find(keys) == -1;
  const std::uint32_t sliding = is_off ? 0 : config.count(keys, 0, UINT32_MAX, 0);
  const std::uint32_t chunk = config.count("attention_chunk_size", 0, UINT32_MAX, 0);

  LayerWindows windows{Flags(layers), slides && sliding > 0 ? sliding : chunk, !(slides && sliding > 0)};
  if (windows.window == 0 && slides && listed && std::ranges::count(*listed, true) > 0)
    config.refuse(keys, "is missing, but the file lists layers that have a window");
  if (windows.window == 0) return windows;
  windows.windowed = listed ? *listed : windows.is_chunked ? read_chunk_rule(config, layers) : ruled;
  if (config.fact("last_layer_full", false)) windows.windowed.back() = false;
  return windows;
}

std::vector<bool> read_sparse_layers(const ModelConfig& config, std::uint32_t layers) {
  constexpr std::uint32_t most = Transformer::most_layers;
  const Json* const frequency = config.find("moe_layer_freq");
  const bool is_list = frequency != nullptr && frequency->is_array();
  const std::uint32_t first = config.count("first_k_dense_replace num_dense_layers moe_layer_start_index", 0, most, 0);
  const Json* const end = config.find("moe_layer_end_index");
  const std::uint32_t last = end == nullptr || *end == -1 ? most : config.count("moe_layer_end_index", 0, most);
  // DeepSeek's period starts with its layer of experts, and the others' end with it.
  const std::uint32_t from_first = is_list ? 1 : config.count("moe_layer_freq", 1, most, 1);
  const std::uint32_t to_last =
      config.count("decoder_sparse_step interleave_moe_layer_step moe_layer_interval", 1, most, 1);
  const Flags dense = read_numbers(config, "mlp_only_layers", layers).value_or(Flags(layers));
  const std::optional<Flags> numbered = read_numbers(config, "moe_layers moe_layers_enum", layers);

  if (auto listed = read_kinds(config, "mlp_layer_types", layers, "sparse moe", "dense")) return *std::move(listed);
  if (is_list) return *read_kinds(config, "moe_layer_freq", layers, "1", "0");
  return numbered.value_or(by_rule(layers, [&](std::uint32_t layer) {
    return layer >= first && layer <= last && layer % from_first == 0 && (layer + 1) % to_last == 0 && !dense[layer];
  }));
}

}  // namespace lightcone
