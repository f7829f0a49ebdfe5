// Wraps the part of the HDF5 library that results need.

#include "results/hdf5.hpp"

#include <fmt/format.h>
#include <hdf5.h>
#include <hdf5_hl.h>

#include <limits>
#include <map>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "results/digest.hpp"

namespace lightcone::hdf5 {
namespace {

/// Owns an HDF5 identifier of any kind, and closes it.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() { close(); }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor): it stands for the identifier
  int close() { return id_ < 0 ? 0 : H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)); }

 private:
  hid_t id_;
};

template <Cell T>
Handle type_of() {
  if constexpr (std::is_same_v<T, std::string>) {
    Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
  } else {
    return Handle(H5Tcopy(std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64));
  }
}

/// Returns the values in the form in which HDF5 takes them.
template <Cell T>
auto buffer_of(const std::vector<T>& values) {
  if constexpr (std::is_same_v<T, std::string>) {
    std::vector<const char*> pointers;
    pointers.reserve(values.size());
    for (const std::string& text : values) pointers.push_back(text.c_str());
    return pointers;
  } else {
    return std::span(values);
  }
}

/// Has `read` fill a buffer with `count` values in HDF5's form, and returns them as C++ values.
template <Cell T, class Read>
std::vector<T> fetch(std::size_t count, const Read& read) {
  constexpr bool text = std::is_same_v<T, std::string>;
  std::vector<std::conditional_t<text, char*, T>> cells(count);
  if (count > 0) read(static_cast<void*>(cells.data()));
  if constexpr (text) {
    std::vector<T> values;
    for (char* const cell : cells) {
      values.emplace_back(cell != nullptr ? cell : "");
      H5free_memory(cell);
    }
    return values;
  } else {
    return cells;
  }
}

/// Returns properties under which HDF5 stores no timestamps, so that two runs write the same bytes.
Handle timeless(hid_t property_class) {
  Handle properties(H5Pcreate(property_class));
  H5Pset_obj_track_times(properties, false);
  return properties;
}

/// Returns properties under which HDF5 converts strings in a small buffer. By default it clears a megabyte for each
/// call, which takes half of the time that a part needs.
Handle small_buffer() {
  constexpr std::size_t bytes = 16'384;
  Handle properties(H5Pcreate(H5P_DATASET_XFER));
  H5Pset_buffer(properties, bytes, nullptr, nullptr);
  return properties;
}

Handle space_of(const std::vector<hsize_t>& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
}

}  // namespace

struct File::State {
  std::filesystem::path location;
  Mode mode;
  Handle file;
  std::map<std::string, Handle> datasets;  // that are open
  Handle transfer = small_buffer();

  template <class Status>
  Status check(Status status) const {
    if (status >= 0) return status;
    if (mode == Mode::read) throw DamagedFile(location);
    throw std::runtime_error(fmt::format("{}: cannot write it; is the disk or the quota full?", location.string()));
  }

  hid_t dataset(const std::string& path) {
    const auto found = datasets.find(path);
    if (found != datasets.end()) return found->second;
    return datasets.emplace(path, check(H5Dopen2(file, path.c_str(), H5P_DEFAULT))).first->second;
  }

  hsize_t cells(const std::string& path) {
    return check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset(path)))));
  }

  /// Selects the cells of a dataset with this corner and extent.
  Handle block(hid_t id, std::initializer_list<std::size_t> start, const std::vector<hsize_t>& extent) const {
    const std::vector<hsize_t> corner(start.begin(), start.end());
    Handle space(H5Dget_space(id));
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, corner.data(), nullptr, extent.data(), nullptr));
    return space;
  }

  template <Cell T>
  hid_t create(const std::string& path, const std::vector<hsize_t>& shape) {
    const Handle properties = timeless(H5P_DATASET_CREATE);
    if constexpr (std::is_same_v<T, double>) {
      constexpr double not_reached = std::numeric_limits<double>::quiet_NaN();
      H5Pset_fill_value(properties, H5T_NATIVE_DOUBLE, &not_reached);
    }
    const hid_t id =
        H5Dcreate2(file, path.c_str(), type_of<T>(), space_of(shape), H5P_DEFAULT, properties, H5P_DEFAULT);
    return datasets.emplace(path, check(id)).first->second;
  }
};

File::File(const std::filesystem::path& path, Mode mode) {
  // After a failed close, HDF5 1.10 would crash in its exit handler.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // No file is ever opened before it is whole, and many cluster file systems have no locks.
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, false, true);
  const bool lacks_digest = mode == Mode::read && !check_digest(path);
  const hid_t id = mode == Mode::read ? H5Fopen(path.c_str(), H5F_ACC_RDONLY, access)
                                      : H5Fcreate(path.c_str(), H5F_ACC_EXCL, timeless(H5P_FILE_CREATE), access);
  state_ = std::make_unique<State>(State{path, mode, Handle(id), {}});
  state_->check(id);
  // Only version 1.0.0 wrote no digest, and it wrote no version of the models either.
  if (lacks_digest && H5Aexists(id, "models_version") != 0) throw DamagedFile(path);
}

File::~File() = default;

void File::close() {
  for (auto& [path, dataset] : state_->datasets) state_->check(dataset.close());
  state_->check(state_->file.close());
  if (state_->mode == Mode::create) append_digest(state_->location);
}

bool File::has(const std::string& path) const { return H5Lexists(state_->file, path.c_str(), H5P_DEFAULT) > 0; }

void File::add_group(const std::string& path) {
  const Handle group(
      state_->check(H5Gcreate2(state_->file, path.c_str(), H5P_DEFAULT, timeless(H5P_GROUP_CREATE), H5P_DEFAULT)));
}

void File::add_text(const std::string& path, const std::string& text) {
  const char* const pointer = text.c_str();
  state_->check(H5Dwrite(state_->create<std::string>(path, {}), type_of<std::string>(), H5S_ALL, H5S_ALL,
                         state_->transfer, static_cast<const void*>(&pointer)));
}

void File::set_attribute(const std::string& path, const std::string& name, const Attribute& value) {
  std::visit(
      [&]<class T>(const T& item) {
        const Handle attribute(state_->check(H5Acreate_by_name(state_->file, path.c_str(), name.c_str(), type_of<T>(),
                                                               space_of({}), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
        const std::vector<T> one{item};
        state_->check(H5Awrite(attribute, type_of<T>(), static_cast<const void*>(buffer_of(one).data())));
      },
      value);
}

template <Cell T>
void File::add_scale(const std::string& path, const std::vector<T>& values, std::string_view units) {
  state_->check(H5DSset_scale(state_->create<T>(path, {values.size()}), path.substr(path.rfind('/') + 1).c_str()));
  if (!std::is_same_v<T, std::string>) set_attribute(path, "units", std::string(units));
  write(path, values);
}

template <Cell T>
void File::add_dataset(const std::string& path, std::initializer_list<std::string_view> scales,
                       std::string_view units) {
  const auto path_of = [&](std::string_view scale) { return path.substr(0, path.rfind('/') + 1).append(scale); };
  std::vector<hsize_t> shape;
  for (const std::string_view scale : scales) shape.push_back(state_->cells(path_of(scale)));
  const hid_t dataset = state_->create<T>(path, shape);
  unsigned dimension = 0;
  for (const std::string_view scale : scales) {
    state_->check(H5DSattach_scale(dataset, state_->dataset(path_of(scale)), dimension++));
  }
  if (!std::is_same_v<T, std::string>) set_attribute(path, "units", std::string(units));
}

template <Cell T>
void File::write(const std::string& path, const std::vector<T>& values, std::initializer_list<std::size_t> start) {
  if (values.empty()) return;
  const hid_t dataset = state_->dataset(path);
  std::vector<hsize_t> extent(start.size(), 1);
  extent.back() = values.size();
  const Handle cells = state_->block(dataset, start, extent);
  state_->check(H5Dwrite(dataset, type_of<T>(), space_of({values.size()}), cells, state_->transfer,
                         static_cast<const void*>(buffer_of(values).data())));
}

template <Cell T>
std::vector<T> File::read(const std::string& path) const {
  return fetch<T>(state_->cells(path), [&](void* cells) {
    state_->check(H5Dread(state_->dataset(path), type_of<T>(), H5S_ALL, H5S_ALL, state_->transfer, cells));
  });
}

void File::scatter(const std::string& path, const std::vector<double>& values, std::size_t row,
                   const std::vector<std::size_t>& columns) {
  if (values.empty()) return;
  const hid_t dataset = state_->dataset(path);
  std::vector<hsize_t> places;
  for (const std::size_t column : columns) places.insert(places.end(), {row, column});
  const Handle cells(H5Dget_space(dataset));
  state_->check(H5Sselect_elements(cells, H5S_SELECT_SET, columns.size(), places.data()));
  state_->check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, space_of({values.size()}), cells, H5P_DEFAULT, values.data()));
}

std::vector<double> File::read_block(const std::string& path, std::initializer_list<std::size_t> start,
                                     std::initializer_list<std::size_t> shape) const {
  const hid_t dataset = state_->dataset(path);
  const std::vector<hsize_t> extent(shape.begin(), shape.end());
  return fetch<double>(std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()), [&](void* values) {
    const Handle cells = state_->block(dataset, start, extent);
    state_->check(H5Dread(dataset, H5T_NATIVE_DOUBLE, space_of(extent), cells, H5P_DEFAULT, values));
  });
}

std::vector<std::string> File::members(const std::string& group) const {
  std::vector<std::string> names;
  const auto note = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  state_->check(
      H5Literate_by_name(state_->file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, note, &names, H5P_DEFAULT));
  return names;
}

template <Cell T>
std::optional<T> File::attribute(const std::string& path, const std::string& name) const {
  if (state_->check(H5Aexists_by_name(state_->file, path.c_str(), name.c_str(), H5P_DEFAULT)) == 0) return std::nullopt;
  const Handle item(state_->check(H5Aopen_by_name(state_->file, path.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT)));
  return fetch<T>(1, [&](void* cell) { state_->check(H5Aread(item, type_of<T>(), cell)); }).front();
}

template std::optional<double> File::attribute(const std::string&, const std::string&) const;
template std::optional<std::int64_t> File::attribute(const std::string&, const std::string&) const;
template std::optional<std::string> File::attribute(const std::string&, const std::string&) const;
template void File::add_scale(const std::string&, const std::vector<double>&, std::string_view);
template void File::add_scale(const std::string&, const std::vector<std::int64_t>&, std::string_view);
template void File::add_scale(const std::string&, const std::vector<std::string>&, std::string_view);
template void File::add_dataset<double>(const std::string&, std::initializer_list<std::string_view>, std::string_view);
template void File::add_dataset<std::int64_t>(const std::string&, std::initializer_list<std::string_view>,
                                              std::string_view);
template void File::add_dataset<std::string>(const std::string&, std::initializer_list<std::string_view>,
                                             std::string_view);
template void File::write(const std::string&, const std::vector<double>&, std::initializer_list<std::size_t>);
template void File::write(const std::string&, const std::vector<std::int64_t>&, std::initializer_list<std::size_t>);
template void File::write(const std::string&, const std::vector<std::string>&, std::initializer_list<std::size_t>);
template std::vector<double> File::read(const std::string&) const;
template std::vector<std::int64_t> File::read(const std::string&) const;
template std::vector<std::string> File::read(const std::string&) const;

}  // namespace lightcone::hdf5
