// Reads and writes parts/layouts, which has a small TOML file for each search.

#include "study/layout_files.hpp"

#include <fmt/format.h>

#include <system_error>

#include "lightcone/random.hpp"
#include "lightcone/text_file.hpp"
#include "results/atomic_file.hpp"
#include "results/models_version.hpp"
#include "scenario/document.hpp"
#include "study/study_folder.hpp"

namespace lightcone {
namespace {

namespace fs = std::filesystem;

fs::path file_of(const fs::path& folder, const std::string& search) {
  return folder / "parts" / "layouts" / fmt::format("{}-models-{}.toml", search, current_models_version);
}

std::string with_digest(std::string_view settings) {
  return fmt::format("# {:016x}\n{}", stream_key(0, settings), settings);
}

/// Returns an empty text if the file is missing or damaged.
std::string sound_text_of(const fs::path& file) {
  if (std::error_code error; !is_regular_file(file, error)) return "";
  const std::string text = read_text_file(file);
  return text == with_digest(text.substr(text.find('\n') + 1)) ? text : "";
}

}  // namespace

LayoutMemory layouts_in(const fs::path& folder, const Team& team) {
  return {.recall = [=](const std::string& search) -> std::optional<std::vector<Change>> {
    const fs::path file = file_of(folder, search);
    const std::string found = team.is_root() ? sound_text_of(file) : "";
    std::vector<char> text(found.begin(), found.end());
    team.broadcast(text);
    if (text.empty()) return std::nullopt;
    return changes_in(Document::parse({text.data(), text.size()}, file).root());
  }};
}

LayoutMemory layouts_for_run(const fs::path& folder, const Team& team) {
  LayoutMemory memory = layouts_in(folder, team);
  if (!team.is_root()) return memory;
  memory.keep = [=](const std::string& search, const std::vector<Change>& layout) {
    try {
      if (parts_in(folder).empty() && !exists(results_in(folder))) store_layout(folder, search, layout);
    } catch (const InputError&) {
      return;  // Opening the folder meets the same error, and tells all ranks.
    }
  };
  return memory;
}

void store_layout(const fs::path& folder, const std::string& search, const std::vector<Change>& layout) {
  const fs::path file = file_of(folder, search);
  if (!sound_text_of(file).empty()) return;
  make_output_folder(file.parent_path());
  publish_text(file, with_digest(Document::parse("", file).with(layout).to_toml()));
}

}  // namespace lightcone
