#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "lightcone/settings.hpp"

namespace lightcone {

class Document;

/// A TOML file with its bases, for a program of one's own. Throws an InputError if it cannot be read.
class Scenario {
 public:
  /// Each override is "KEY=VALUE", as for --set.
  explicit Scenario(const std::filesystem::path& file, const std::vector<std::string>& overrides = {});

  /// A view that lasts as long as the scenario.
  Settings settings() const;

 private:
  std::shared_ptr<const Document> document_;
};

}  // namespace lightcone
