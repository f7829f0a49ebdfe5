#pragma once

#include "lightcone/settings.hpp"

namespace lightcone {

/// A dense decoder, with separate input and output embeddings.
struct Transformer {
  std::uint32_t layers;
  std::uint32_t hidden;
  std::uint32_t heads;
  std::uint32_t kv_heads;
  std::uint32_t head_dim;
  std::uint32_t ffn;
  bool gated;
  std::uint32_t vocab;

  /// The widths that a token passes through in attention: query, key, value and output.
  double attention_width() const { return 2.0 * (heads + kv_heads) * head_dim; }
  double ffn_width() const { return (gated ? 3.0 : 2.0) * ffn; }

  double layer_parameters() const { return hidden * (attention_width() + ffn_width() + 2); }
  double embedding_parameters() const { return 1.0 * vocab * hidden; }
  double parameters() const { return (layers * layer_parameters()) + (2 * embedding_parameters()) + hidden; }

  // FLOPs of the forward pass, for one token. The backward pass takes twice as many.

  /// Scores and weighted values, over half of the sequence on average.
  double attention_flops(std::uint32_t sequence_length) const { return 2.0 * sequence_length * heads * head_dim; }
  double layer_flops(std::uint32_t sequence_length) const {
    return (2 * hidden * (attention_width() + ffn_width())) + attention_flops(sequence_length);
  }
  double output_flops() const { return 2 * embedding_parameters(); }
};

/// From a catalogue name, or a table.
Transformer read_transformer(const Value& model);

}  // namespace lightcone
