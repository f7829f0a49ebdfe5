#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "lightcone/settings.hpp"

namespace lightcone {

/// The whole of a user's file. Throws an InputError if it cannot be read, or holds over `most`.
std::string read_text_file(const std::filesystem::path& file, Bytes most = {2e9});

/// The file that a key names. KEY_digest records its content, so that a study's folder notices a change to it.
std::filesystem::path watched_file(const Settings& settings, const std::string& key);

/// The same for a key that stands for several files.
void watch_files(const Settings& settings, const std::string& key, std::span<const std::filesystem::path> files);

}  // namespace lightcone
