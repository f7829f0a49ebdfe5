#pragma once

#include <optional>

#include "lightcone/settings.hpp"

namespace lightcone {

/// Multi-head latent attention: queries, and keys with values, each pass through a narrow projection.
struct LatentAttention {
  std::uint32_t q_rank;  // zero if queries are projected directly
  std::uint32_t kv_rank;
  std::uint32_t rope_dim;  // what queries and keys have on top of `head_dim`
};

struct Experts {
  std::uint32_t count;
  std::uint32_t top_k;
  std::uint32_t ffn;
  std::uint32_t shared;        // further ones, which every token visits
  std::uint32_t dense_layers;  // the first so many have no experts
};

/// A weight matrix.
struct Projection {
  /// Which side tensor parallelism cuts.
  enum class Cut : std::uint8_t { none, inputs, outputs };

  double inputs;
  double outputs;
  Cut cut;
};
using Projections = std::vector<Projection>;

double parameters_in(const Projections& projections);

enum class LayerKind : bool { dense, sparse };

/// Consecutive layers, with what goes before the first or after the last of a model.
struct Slab {
  double dense_layers;
  double sparse_layers;
  bool has_embedding;
  bool has_output;

  double layers() const { return dense_layers + sparse_layers; }

  /// The sum of `of_layer(kind)` over the layers.
  template <class OfLayer>
  auto sum(OfLayer of_layer) const {
    auto total = of_layer(LayerKind::dense) * dense_layers;
    return sparse_layers > 0 ? total + (of_layer(LayerKind::sparse) * sparse_layers) : total;
  }
};

struct Transformer {
  // The limits of every reader.
  static constexpr std::uint32_t most_layers = 10'000;
  static constexpr std::uint32_t most_experts = 65'536;
  static constexpr std::uint32_t widest = 10'000'000;
  static constexpr std::uint32_t widest_ffn = 4 * widest;

  std::uint32_t layers;
  std::uint32_t hidden;
  std::uint32_t heads;
  std::uint32_t kv_heads;
  std::uint32_t head_dim;
  std::uint32_t ffn;
  bool gated;
  std::uint32_t vocab;
  bool tied;            // the output layer has the embedding's weights
  bool causal;          // a token attends only to those before it
  bool parallel_block;  // attention and the feed-forward network read the same input
  std::optional<LatentAttention> latent;
  std::optional<Experts> experts;

  Slab slab(std::uint32_t first_layer, std::uint32_t count, bool has_embedding, bool has_output) const;
  Slab whole() const { return slab(0, layers, true, true); }

  double key_dim() const { return head_dim + (latent ? latent->rope_dim : 0); }

  /// Of one token, over all heads.
  double key_value_width() const { return kv_heads * (key_dim() + head_dim); }

  /// The width of the feed-forward network that every token of a layer passes.
  double common_ffn(LayerKind kind) const {
    return kind == LayerKind::dense ? ffn : 1.0 * experts->shared * experts->ffn;
  }

  /// A layer's matrices that every token passes: all but the routed experts'.
  Projections common_projections(LayerKind kind) const;
  Projections feed_forward(double width) const;

  double common_parameters(LayerKind kind) const { return parameters_in(common_projections(kind)) + (2.0 * hidden); }
  double expert_parameters() const { return experts ? parameters_in(feed_forward(experts->ffn)) : 0; }
  double embedding_parameters() const { return 1.0 * vocab * hidden; }
  double parameters() const;

  // FLOPs of the forward pass, for one token. The backward pass takes twice as many.

  /// Scores and weighted values: if causal, over half of the sequence on average.
  double attention_flops(double sequence_length) const {
    return (causal ? 1 : 2) * sequence_length * heads * (key_dim() + head_dim);
  }
  double routed_flops() const { return experts ? 2 * experts->top_k * expert_parameters() : 0; }
  double matrix_flops(const Slab& part) const;
};

/// From a catalogue name, or a table.
Transformer read_transformer(const Value& model);

}  // namespace lightcone
