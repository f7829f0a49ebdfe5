#include "lightcone/text_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "lightcone/error.hpp"

namespace lightcone {

std::string read_text_file(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(fmt::format("{}: cannot read it: {}", file.string(), std::strerror(errno)));
  if (is_directory(file)) throw InputError(fmt::format("{}: is a folder, not a file", file.string()));
  std::ostringstream text;
  text << stream.rdbuf();
  return std::move(text).str();
}

}  // namespace lightcone
