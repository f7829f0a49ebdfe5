#include "workload/import/model_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lightcone/error.hpp"

namespace lightcone {
namespace {

using Json = ModelConfig::Json;

/// Python writes Infinity and NaN, which JSON lacks. No count is one, so each becomes an empty list of the same length.
std::string without_non_finite_numbers(std::string_view text) {
  std::string plain(text);
  bool in_quotes = false;
  for (std::size_t place = 0; place < plain.size(); ++place) {
    if (plain[place] == '"') in_quotes = !in_quotes;
    if (plain[place] == '\\') ++place;
    for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
      if (!in_quotes && place < plain.size() && plain.compare(place, word.size(), word) == 0)
        plain.replace(place, word.size(), fmt::format("{:{}}", "[]", word.size()));
    }
  }
  return plain;
}

Json parse(const Source& source) {
  if (source.text.starts_with("version https://git-lfs"))
    throw InputError(source.name + ": is a pointer of Git LFS, and not the file itself");
  try {
    return Json::parse(without_non_finite_numbers(source.plain_text()));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(fmt::format("{}: not JSON: {}", source.name, message.substr(message.find("] ") + 2)));
  }
}

const Json& text_model_of(const Json& whole) {
  const Json* model = &whole;
  for (const char* key : {"thinker_config", "llm_config", "language_config", "text_config"}) {
    if (model->contains(key) && model->at(key).is_object()) model = &model->at(key);
  }
  return *model;
}

bool is_on(const Json& value) { return !value.empty() && value != false && value != 0; }

/// Returns the first key of a table whose patterns match a name.
std::optional<std::string> heading_of(const std::string& name, const Settings& table) {
  for (const std::string& heading : table.keys()) {
    const std::string text = table.need(heading).text();
    const std::vector<std::string_view> patterns = words_of(text);
    if (matches_any(name, {patterns.begin(), patterns.end()})) return heading;
  }
  return std::nullopt;
}

}  // namespace

ModelConfig::ModelConfig(const Source& source, const Settings& families)
    : file_(source.name), families_(families), whole_(parse(source)) {
  if (!whole_.is_object()) throw InputError(file_ + ": is JSON, but not the config.json of a model");
  take_keys(text_model_of(whole_));
  find_family();
  const std::string ignored = fact("ignores", std::string());
  for (const std::string_view key : words_of(ignored)) stated_.erase(std::string(key));
  refuse_unbuilt();
}

void ModelConfig::take_keys(const Json& text_model) {
  for (const auto& [key, value] : text_model.items()) {
    if (value.is_object() && (key == "attn_config" || key == "ffn_config" || key == "attention_other_setting")) {
      for (const auto& [name, inner] : value.items()) stated_.emplace(fmt::format("{}.{}", key, name), &inner);
    } else {
      stated_.emplace(key, &value);
    }
  }
  // A multimodal model may state these outside its text model.
  for (const char* key : {"model_type", "tie_word_embeddings", "is_encoder_decoder"}) {
    if (whole_.contains(key)) stated_.emplace(key, &whole_.at(key));
  }
}

void ModelConfig::find_family() {
  type_ = word("model_type");
  const std::optional<Value> other = families_.table("same_as").find(type_);
  if (const auto defaults = families_.table("defaults").find(other ? other->text() : type_))
    family_ = Json::parse(defaults->text());
}

void ModelConfig::refuse_unbuilt() const {
  const auto refuse_parts = [&](std::string_view key, std::string_view parts) {
    throw InputError(
        fmt::format("{}: {} describes {} that are not built; give job.model as a table", file_, key, parts));
  };
  const Settings unbuilt = families_.table("unbuilt_keys");
  for (const auto& [key, value] : stated_) {
    const std::optional<std::string> parts = heading_of(key, unbuilt);
    if (parts && is_on(*value)) refuse_parts(key, *parts);
    if (parts) read_.insert(key);
  }
  for (const auto& [key, value] : family_.items()) {
    const std::optional<std::string> parts = heading_of(key, unbuilt);
    if (parts && !stated_.contains(key) && is_on(value)) refuse_parts("the family's default " + key, *parts);
  }
  if (const std::string key = fact("lacks", std::string()); !key.empty() && flag(key)) refuse_parts(key, "layers");
  if (const auto parts = heading_of(type_, families_.table("unbuilt_families")))
    refuse_parts("model_type " + excerpt(type_), *parts);
}

const Json* ModelConfig::find(std::string_view keys) const {
  const std::vector<std::string_view> names = words_of(keys);
  const Json* found = nullptr;
  bool is_stated = false;
  for (const std::string_view name : names) {
    const auto entry = stated_.find(name);
    if (entry == stated_.end()) continue;
    is_stated = true;
    if (entry->second->is_null()) continue;
    if (found == nullptr) found = entry->second;
    // A second name counts as read only if it says the same as the first.
    if (found == entry->second || (found->is_primitive() && *found == *entry->second)) read_.emplace(name);
  }
  const std::string first(names[0]);
  return !is_stated && family_.contains(first) ? &family_.at(first) : found;
}

std::uint32_t ModelConfig::count(std::string_view keys, std::uint32_t least, std::uint32_t most,
                                 std::optional<std::uint32_t> usual) const {
  const Json* value = find(keys);
  if (value == nullptr && !usual) refuse(keys, "is missing; is this the config.json of a transformer?");
  if (value != nullptr && value->is_array() && !value->empty() && value->front().is_number()) {
    if (std::any_of(value->begin(), value->end(), [&](const Json& one) { return one != value->front(); }))
      refuse(keys, "differs from layer to layer, and only like layers are built");
    value = &value->front();
  }
  const double number = value == nullptr ? *usual : value->is_number() ? value->get<double>() : -1;
  if (number < least || number > most || number != std::floor(number))
    refuse(keys, fmt::format("must be a whole number from {} to {}", least, most));
  return static_cast<std::uint32_t>(number);
}

bool ModelConfig::flag(std::string_view keys, bool usual) const {
  const Json* const value = find(keys);
  if (value != nullptr && !value->is_boolean()) refuse(keys, "must be true or false");
  return value == nullptr ? usual : value->get<bool>();
}

std::string ModelConfig::word(std::string_view keys) const {
  const Json* const value = find(keys);
  return value != nullptr && value->is_string() ? lower_case(value->get<std::string>()) : "";
}

std::string ModelConfig::name_of(std::string_view keys) const {
  const std::vector<std::string_view> names = words_of(keys);
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    const auto entry = stated_.find(name);
    return entry != stated_.end() && !entry->second->is_null();
  });
  return std::string(found == names.end() ? names[0] : *found);
}

void ModelConfig::refuse(std::string_view keys, std::string_view cause) const {
  throw InputError(fmt::format("{}: {} {}", file_, name_of(keys), cause));
}

/// Transformers ignores the keys that its classes lack, but a file's `auto_map` names code that may read them.
bool ModelConfig::changes_its_family() const {
  const Json& text_model = text_model_of(whole_);
  return text_model.contains("auto_map") && is_on(text_model.at("auto_map")) &&
         heading_of(type_, families_.table("borrowed"));
}

bool ModelConfig::is_of_dense_family() const {
  return is_of_known_family() && !whole_.contains("auto_map") && !family_.contains("num_experts") &&
         !fact("may_have_experts", false);
}

void ModelConfig::finish() const {
  if (is_of_known_family() && !changes_its_family()) return;
  const std::string doubt = is_of_known_family()
                                ? "auto_map names code of the model's own"
                                : fmt::format("model_type {} is no family that is known", excerpt(type_));
  for (const auto& [key, value] : stated_) {
    if (value->is_null() || read_.contains(key) || heading_of(key, families_.table("harmless"))) continue;
    throw InputError(fmt::format(
        "{}: {} may change the model's shape, and {}; remove the key if it does not, or give job.model as a table",
        file_, excerpt(key), doubt));
  }
}

}  // namespace lightcone
