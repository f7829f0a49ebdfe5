#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lightcone/settings.hpp"
#include "lightcone/text.hpp"

namespace lightcone {

/// Looks values up in the text model of a Hugging Face config.json, and then among the defaults of its family.
///
/// Families have their own names for one thing, so `keys` lists several names, separated by spaces. The first that the
/// file has is used. A key of a nested table has a dotted name, such as ffn_config.moe_top_k.
class ModelConfig {
 public:
  using Json = nlohmann::json;

  /// `families` is that section of the catalogue. Refuses a file that has parts that are not built.
  ModelConfig(const Source& source, const Settings& families);
  ModelConfig(const ModelConfig&) = delete;
  ModelConfig& operator=(const ModelConfig&) = delete;

  bool is_of_known_family() const { return !family_.is_null(); }

  /// Returns true if the model runs on the code of a family that is known to have no experts.
  bool is_of_dense_family() const;

  /// Returns a fact that the catalogue has about the family's code.
  template <class Fact>
  Fact fact(const char* name, const Fact& usual) const {
    return is_of_known_family() ? family_.value(name, usual) : usual;
  }

  /// Returns null if neither the file nor the family has a value, or if the file has null.
  const Json* find(std::string_view keys) const;

  /// A list that repeats one number for each layer stands for that number.
  std::uint32_t count(std::string_view keys, std::uint32_t least, std::uint32_t most,
                      std::optional<std::uint32_t> usual = std::nullopt) const;
  bool flag(std::string_view keys, bool usual = false) const;
  /// Returns a text in lower case, or an empty one if the value is absent or no text.
  std::string word(std::string_view keys) const;

  /// Throws an InputError that reads "FILE: KEY cause".
  [[noreturn]] void refuse(std::string_view keys, std::string_view cause) const;

  /// If the model's code is unknown, refuses the first key that was not read and is not known to be harmless.
  void finish() const;

 private:
  void take_keys(const Json& text_model);
  void find_family();
  void refuse_unbuilt() const;
  bool changes_its_family() const;
  std::string name_of(std::string_view keys) const;

  std::string file_;
  Settings families_;
  Json whole_;
  std::map<std::string, const Json*, std::less<>> stated_;
  std::string type_;
  Json family_;
  mutable std::set<std::string, std::less<>> read_;
};

}  // namespace lightcone
