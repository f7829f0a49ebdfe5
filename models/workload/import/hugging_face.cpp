#include "workload/import/hugging_face.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "workload/import/config_layers.hpp"

namespace lightcone {
namespace {

using Json = ModelConfig::Json;
constexpr std::uint32_t widest = Transformer::widest;
constexpr std::uint32_t widest_ffn = Transformer::widest_ffn;
constexpr std::string_view expert_widths = "moe_intermediate_size expert_intermediate_size";
constexpr std::string_view ffn_widths = "intermediate_size ffn_hidden_size ffn_dim n_inner ffn_config.ffn_hidden_size";

/// The attention of one layer, as a file describes it.
struct Attention {
  std::uint32_t heads;
  std::uint32_t kv_heads;
  std::uint32_t key_dim;
  /// This is zero if values are as wide as keys.
  std::uint32_t value_dim;

  std::uint32_t value_width() const { return value_dim > 0 ? value_dim : key_dim; }
  friend bool operator==(const Attention&, const Attention&) = default;
};

std::optional<LatentAttention> read_latent(const ModelConfig& config) {
  const LatentAttention latent{config.count("q_lora_rank", 0, widest, 0), config.count("kv_lora_rank", 0, widest, 0),
                               0};
  return config.flag("use_mla", true) && latent.kv_rank > 0 ? std::optional(latent) : std::nullopt;
}

Attention read_usual_attention(const ModelConfig& config, const Transformer& shape) {
  constexpr std::string_view kv_keys =
      "num_key_value_heads num_kv_heads n_head_kv multi_query_group_num num_attention_groups attn_config.kv_n_heads";
  const std::uint32_t heads = config.count("num_attention_heads n_head n_heads num_heads", 1, shape.hidden);
  const bool has_one = (config.flag("multi_query") && !config.flag("new_decoder_architecture")) ||
                       config.word("attn_config.attn_type") == "multiquery_attention";
  const std::uint32_t groups = has_one ? 1 : config.count(kv_keys, 1, widest, heads);
  const std::uint32_t kv_heads = config.flag("multi_query_attention", true) ? groups : heads;
  const std::uint32_t key_dim =
      config.count("head_dim kv_channels attention_head_dim", shape.latent ? 0 : 1, widest, shape.hidden / heads);
  const std::uint32_t value_dim = config.count("v_head_dim", 0, widest, 0);
  if (shape.latent) {
    const std::uint32_t plain = config.count("qk_nope_head_dim", 1, widest, value_dim);
    config.find("qk_head_dim");  // It is the sum of the two parts.
    return {heads, heads, plain + config.count("qk_rope_head_dim", 0, widest, 0),
            value_dim > 0 ? value_dim : shape.hidden / heads};
  }
  if (heads % kv_heads != 0) config.refuse(kv_keys, fmt::format("must divide the {} heads", heads));
  return {heads, kv_heads, key_dim, config.flag("use_mla", true) ? value_dim : 0};
}

Attention read_windowed_attention(const ModelConfig& config, const Attention& usual) {
  return {
      config.count("swa_num_attention_heads num_sliding_attention_heads attention_other_setting.num_attention_heads", 1,
                   widest, usual.heads),
      config.count("swa_num_key_value_heads attention_other_setting.num_attention_groups", 1, widest,
                   usual.kv_heads * config.fact("window_kv_factor", 1U)),
      config.count("swa_head_dim attention_other_setting.head_dim", 1, widest, usual.key_dim),
      config.count("swa_v_head_dim", 0, widest, usual.value_dim)};
}

Attention read_full_attention(const ModelConfig& config, Attention usual) {
  if (config.find("per_layer_config") != nullptr) return usual;
  const std::uint32_t kv_heads = config.count("num_global_key_value_heads", 1, widest, usual.kv_heads);
  if (config.flag("attention_k_eq_v", !config.is_of_known_family())) usual.kv_heads = kv_heads;
  usual.key_dim = config.count("global_head_dim", 1, widest, usual.key_dim);
  return usual;
}

/// Applies the changes that transformers 5 writes for single layers, under their numbers.
void change_single_layers(const ModelConfig& config, std::vector<Attention>& layers) {
  constexpr std::string_view key = "per_layer_config";
  const Json* const changes = config.find(key);
  if (changes == nullptr) return;
  for (const auto& [number, change] : changes->items()) {
    const std::uint64_t layer = whole_number(number).value_or(layers.size());
    if (layer >= layers.size() || !change.is_object()) config.refuse(key, "must map the numbers of layers to tables");
    for (const auto& [name, value] : change.items()) {
      std::uint32_t* const count = name == "head_dim"              ? &layers[layer].key_dim
                                   : name == "num_key_value_heads" ? &layers[layer].kv_heads
                                   : name == "num_attention_heads" ? &layers[layer].heads
                                                                   : nullptr;
      if (count == nullptr || !value.is_number_unsigned() || value == 0 || value > widest)
        config.refuse(key, fmt::format("changes {} in a way that is not built", excerpt(name)));
      *count = value.get<std::uint32_t>();
    }
  }
}

/// Returns the attention of the layers with a window, and that of the others. If either kind is absent, both are alike.
std::pair<Attention, Attention> read_both_attentions(const ModelConfig& config, const Transformer& shape,
                                                     const std::vector<bool>& windowed) {
  const Attention usual = read_usual_attention(config, shape);
  const std::array by_kind{read_full_attention(config, usual), read_windowed_attention(config, usual)};
  std::vector<Attention> layers;
  layers.reserve(windowed.size());
  for (const bool has_window : windowed) layers.push_back(by_kind.at(has_window ? 1 : 0));
  change_single_layers(config, layers);
  std::array<std::optional<Attention>, 2> found;
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    std::optional<Attention>& first = found.at(windowed[layer] ? 1 : 0);
    if (first.value_or(layers[layer]) != layers[layer])
      config.refuse("per_layer_config", "makes layers of one kind differ, and only like layers are built");
    first = layers[layer];
    if (first->heads % first->kv_heads != 0)
      config.refuse("num_key_value_heads", fmt::format("gives layer {} KV heads that do not divide its heads", layer));
  }
  return {found[1].value_or(layers[0]), found[0].value_or(layers[0])};
}

/// Returns the sliding window in which the tokens of a sequence see as many keys as they do in chunks. In a window of
/// w a token sees w (1 - w / 2 S) keys on average.
std::uint32_t window_like_chunks(double chunk, double length) {
  const double rest = std::fmod(length, chunk);
  const double keys = (((length - rest) * chunk) + (rest * rest)) / 2 / length;
  return static_cast<std::uint32_t>(std::ceil(length * (1 - std::sqrt(std::max(0.0, 1 - (2 * keys / length))))));
}

void read_attention(const ModelConfig& config, double sequence_length, Transformer& shape) {
  const LayerWindows windows = read_windows(config, shape.layers);
  shape.latent = read_latent(config);
  const auto [usual, full] = read_both_attentions(config, shape, windows.windowed);
  if (usual.key_dim < usual.value_width() || usual.key_dim - usual.value_width() != full.key_dim - full.value_width())
    config.refuse("v_head_dim swa_v_head_dim", "must be narrower than the keys by the same in all layers, or as wide");
  shape.heads = usual.heads;
  shape.kv_heads = usual.kv_heads;
  shape.head_dim = usual.value_width();
  (shape.latent ? shape.latent->rope_dim : shape.extra_key_dim) = usual.key_dim - usual.value_width();

  const auto full_layers = static_cast<double>(std::ranges::count(windows.windowed, false));
  const bool keys_are_values = config.flag("attention_k_eq_v");
  if (full != usual || keys_are_values)
    shape.full_heads = {full.heads, full.kv_heads, full.value_width(), keys_are_values};
  if (full_layers == shape.layers) return;
  shape.window = windows.is_chunked ? window_like_chunks(windows.window, sequence_length) : windows.window;
  shape.full_every = full_layers > 0 ? shape.layers / full_layers : 0;
}

/// An activation shows that the network is gated only if it is of a kind that is not used otherwise.
bool read_gated(const ModelConfig& config) {
  constexpr std::string_view keys = "hidden_act hidden_activation activation_function";
  const std::string activation = config.word(keys);
  if (config.word("ffn_config.ffn_type").ends_with("glu")) return true;
  if (config.is_of_known_family()) return config.fact("gated", false);
  if (activation == "silu" || activation == "swish" || activation.ends_with("glu")) return true;
  config.refuse(keys, fmt::format("does not show whether the feed-forward network is gated, and model_type {} is no "
                                  "family that is known; give job.model as a table",
                                  excerpt(config.word("model_type"))));
}

/// Reads the width of the feed-forward network in the layers that have no experts.
std::uint32_t read_ffn(const ModelConfig& config, const Transformer& shape) {
  for (const std::string_view key :
       {"intermediate_size_mlp", "dense_intermediate_size", "prefix_dense_intermediate_size"}) {
    if (config.find(key) != nullptr) return config.count(key, 1, widest_ffn);
  }
  if (!shape.gated || config.find("expansion_ratio") != nullptr) {
    const double ratio = config.count("expansion_ratio", 1, 64, 4);
    return config.count(ffn_widths, 1, widest_ffn, static_cast<std::uint32_t>(ratio * shape.hidden));
  }
  if (config.fact("width_has_gate", false)) return config.count(ffn_widths, 2, widest_ffn) / 2;
  const bool lacks_it = config.find(ffn_widths) == nullptr && config.find(expert_widths) != nullptr;
  return config.count(lacks_it ? expert_widths : ffn_widths, 1, widest_ffn);
}

/// Returns the shared experts, counted in routed ones.
double read_shared(const ModelConfig& config, const Transformer& shape, std::uint32_t expert_ffn) {
  constexpr std::string_view widths =
      "shared_expert_intermediate_size shared_intermediate_size moe_shared_expert_intermediate_size share_expert_dim "
      "share_expert_dims";
  const std::uint32_t count =
      config.count("n_shared_experts num_shared_experts moe_num_shared_experts num_shared_expert", 0,
                   Transformer::most_experts, config.find(widths) != nullptr ? 1 : 0);
  const double beside = config.fact("experts_beside_ffn", false) ? shape.ffn : 0;
  return ((1.0 * count * config.count(widths, 0, widest_ffn, expert_ffn)) + beside) / expert_ffn;
}

/// Gives the experts as many layers as the file does, at the same spacing, up to the end of the model.
void place_experts(const std::vector<bool>& sparse, Experts& experts) {
  const auto layers = static_cast<std::uint32_t>(sparse.size());
  const auto count = static_cast<std::uint32_t>(std::ranges::count(sparse, true));
  const auto first = static_cast<std::uint32_t>(std::find(sparse.begin(), sparse.end(), true) - sparse.begin());
  const auto end = static_cast<std::uint32_t>(sparse.rend() - std::find(sparse.rbegin(), sparse.rend(), true));
  experts.every = count > 1 ? std::min((end - 1 - first) / (count - 1), layers / count) : 1;
  experts.dense_layers = ((layers / experts.every) - count) * experts.every;
}

std::optional<Experts> read_experts(const ModelConfig& config, const Transformer& shape) {
  constexpr std::string_view counts =
      "num_experts num_local_experts n_routed_experts num_routed_experts moe_num_experts ffn_config.moe_num_experts";
  constexpr std::string_view top_k =
      "num_experts_per_tok experts_per_token moe_topk moe_top_k moe_k top_k_experts ffn_config.moe_top_k";
  const bool is_on = config.flag("enable_moe_block use_moe", true);
  const bool is_routed = is_on && config.find(top_k) != nullptr;
  Experts experts{config.count(counts, 0, Transformer::most_experts, is_routed ? std::nullopt : std::optional(0U))};
  experts.ffn =
      config.count(config.find(expert_widths) != nullptr ? expert_widths : ffn_widths, 1, widest_ffn, shape.ffn);
  experts.shared = read_shared(config, shape, experts.ffn);
  const std::vector<bool> sparse = read_sparse_layers(config, shape.layers);
  const std::uint32_t groups = config.count("n_group", 0, Transformer::most_experts, 1);
  const std::uint32_t chosen = config.count("topk_group", 0, Transformer::most_experts, groups);
  if (config.word("topk_method") != "greedy" && chosen < groups) experts.route_domains = chosen;
  if (!is_on || experts.count == 0 || std::ranges::count(sparse, true) == 0) return std::nullopt;
  if (experts.count == 1 && experts.shared == 0 && experts.ffn == shape.ffn) return std::nullopt;
  if (config.is_of_dense_family()) {
    config.refuse(counts,
                  fmt::format("gives experts to model_type {}, which has none; remove the key, or give job.model "
                              "as a table",
                              excerpt(config.word("model_type"))));
  }
  experts.top_k = config.count(top_k, 1, experts.count);
  place_experts(sparse, experts);
  return experts;
}

bool read_causal(const ModelConfig& config) {
  const Json* const both_ways = config.find("use_bidirectional_attention");
  if (both_ways != nullptr && (*both_ways == true || *both_ways == "all")) return false;
  // Transformers writes is_decoder = false into any nested config, but only BERT's kin read it.
  const bool is_decoder = config.flag("is_decoder", true) || config.fact("is_decoder", true);
  return config.flag("is_causal", true) && is_decoder;
}

bool read_tied(const ModelConfig& config) {
  constexpr std::string_view key = "tie_word_embeddings";
  if (!config.is_of_known_family() && config.find(key) == nullptr)
    config.refuse(key, "is missing, and its default is not known for this model_type; add it to the file");
  return config.flag(key);
}

}  // namespace

Transformer read_hugging_face(const Source& source, const Settings& families, double sequence_length) {
  const ModelConfig config(source, families);
  Transformer shape{};
  shape.layers = config.count("num_hidden_layers n_layer n_layers num_layers", 1, Transformer::most_layers);
  shape.hidden = config.count("hidden_size n_embd n_embed d_model", 1, widest);
  shape.vocab = config.count("vocab_size padded_vocab_size", 1, widest);
  if (config.count("word_embed_proj_dim embedding_size", 1, widest, shape.hidden) != shape.hidden)
    config.refuse("word_embed_proj_dim embedding_size", "differs from the hidden size, which is not built");
  read_attention(config, sequence_length, shape);
  shape.gated = read_gated(config);
  shape.ffn = read_ffn(config, shape);
  shape.experts = read_experts(config, shape);
  shape.mtp_layers = read_mtp_layers(config);
  shape.causal = read_causal(config);
  shape.parallel_block = config.flag("parallel_attn use_parallel_residual");
  shape.tied = read_tied(config);
  config.finish();
  return shape;
}

}  // namespace lightcone
