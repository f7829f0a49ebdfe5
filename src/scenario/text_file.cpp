#include "lightcone/text_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "lightcone/error.hpp"
#include "lightcone/random.hpp"

namespace lightcone {

std::string read_text_file(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(fmt::format("{}: cannot read it: {}", file.string(), std::strerror(errno)));
  if (is_directory(file)) throw InputError(fmt::format("{}: is a folder, not a file", file.string()));
  std::ostringstream text;
  text << stream.rdbuf();
  return std::move(text).str();
}

std::filesystem::path watched_file(const Settings& settings, const std::string& key) {
  std::filesystem::path file = settings.need(key).file();
  watch_files(settings, key, {&file, 1});
  return file;
}

void watch_files(const Settings& settings, const std::string& key, std::span<const std::filesystem::path> files) {
  std::uint64_t hash = 0;
  for (const std::filesystem::path& file : files) hash = stream_key(hash, read_text_file(file));
  const std::string digest = fmt::format("{:016x}", hash);
  if (const Value known = settings.get(key + "_digest", digest); known.text() != digest) {
    known.refuse(fmt::format("{} has changed since this was written", settings.need(key).text()));
  }
}

}  // namespace lightcone
