#include "workload/transformer.hpp"

#include <fmt/core.h>

namespace lightcone {

Transformer read_transformer(const Value& model) {
  constexpr std::uint32_t widest = 10'000'000;
  const Settings settings = model.is_table() ? model.table() : model.catalogue_entry("models");
  Transformer shape{};
  shape.layers = settings.need("layers").count(1, 10'000);
  shape.hidden = settings.need("hidden").count(1, widest);
  shape.heads = settings.need("heads").count(1, shape.hidden);
  const Value kv_heads = settings.get("kv_heads", shape.heads);
  shape.kv_heads = kv_heads.count(1, shape.heads);
  shape.head_dim = settings.get("head_dim", shape.hidden / shape.heads).count(1, widest);
  shape.ffn = settings.get("ffn", 4 * shape.hidden).count(1, 4 * widest);
  shape.gated = settings.get("gated", false).boolean();
  shape.vocab = settings.need("vocab").count(1, widest);
  for (const char* key : {"experts", "top_k", "expert_ffn"}) settings.unbuilt(key, 0);
  settings.finish();
  if (shape.heads % shape.kv_heads != 0) kv_heads.refuse(fmt::format("must divide heads = {}", shape.heads));
  return shape;
}

}  // namespace lightcone
