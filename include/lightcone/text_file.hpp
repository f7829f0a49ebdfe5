#pragma once

#include <filesystem>
#include <string>

namespace lightcone {

/// The whole of a user's file. Throws an InputError if it cannot be read.
std::string read_text_file(const std::filesystem::path& file);

}  // namespace lightcone
