#include "Runtime/Artifact/Format.h"

#include "Support/Fail.h"

#include <bit>
#include <cstring>
#include <zlib.h>

namespace heddle::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

int64_t checksum_of(std::string_view bytes) {
  return int64_t(crc32_z(0, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size()));
}

/// The fields of each record, in the order of the file, for writing and for reading. Saved files
/// depend on them, and on the numbers of the enumerators.
template <class Record, class Visit> void visit_fields(Record &r, const Visit &visit) {
  using T = std::remove_const_t<Record>;
  auto all = [&](auto &...fields) { (visit(fields), ...); };
  if constexpr (std::is_same_v<T, Compiled>)
    all(r.requirements, r.signature, r.sites, r.image);
  else if constexpr (std::is_same_v<T, Requirements>)
    all(r.target, r.level, r.extensions);
  else if constexpr (std::is_same_v<T, Signature>)
    all(r.name, r.location, r.sizes, r.parameters, r.derived_count, r.in_place);
  else if constexpr (std::is_same_v<T, Signature::InPlace>)
    all(r.input, r.output);
  else if constexpr (std::is_same_v<T, Signature::Size>)
    all(r.name, r.maximum);
  else if constexpr (std::is_same_v<T, Signature::Parameter>)
    all(r.kind, r.name, r.dtype, r.layout, r.shape, r.location);
  else if constexpr (std::is_same_v<T, Signature::Dimension>)
    all(r.kind, r.value, r.text);
  else if constexpr (std::is_same_v<T, FailureSite>)
    all(r.location, r.text);
  else if constexpr (std::is_same_v<T, DeviceImage>)
    all(r.bytes, r.kernels, r.tables);
  else if constexpr (std::is_same_v<T, DeviceImage::Table>)
    all(r.bytes, r.uses);
  else if constexpr (std::is_same_v<T, DeviceImage::Table::Use>)
    all(r.kernel, r.parameter);
  else
    all(r.symbol, r.parameters, r.has_dynamic_shared, r.location);
}

template <class T>
concept List = requires(T list) { list.emplace_back(); };

template <class T> void write(Encoder &out, const T &value) {
  if constexpr (std::is_scalar_v<T>) {
    out.put(int64_t(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.put(value);
  } else if constexpr (std::is_same_v<T, Location>) {
    out.put(value.known());
    out.put(value.file());
    out.put(value.line());
    out.put(value.column());
  } else if constexpr (List<T>) {
    out.put(std::ssize(value));
    for (const auto &item : value) write(out, item);
  } else {
    visit_fields(value, [&](const auto &field) { write(out, field); });
  }
}

template <class T> T read(Decoder &in) {
  T value{};
  if constexpr (std::is_scalar_v<T>) {
    int64_t number = 0;
    in.get(number);
    value = T(number);
  } else if constexpr (std::is_same_v<T, std::string>) {
    in.get(value);
  } else if constexpr (std::is_same_v<T, Location>) {
    bool is_known = read<bool>(in);
    Location place{read<std::string>(in), read<int>(in), read<int>(in)};
    if (is_known) value = place;
  } else if constexpr (List<T>) {
    // Version 1 has only the number of a kernel's parameters. The drivers that load its images pass
    // every word unchanged, so they are all read as scalars.
    if (std::is_same_v<T, std::vector<ParameterKind>> && in.version() == 1) return T(in.count());
    // Nor has it any in-place pairs, or tables outside the code.
    constexpr bool is_new = std::is_same_v<T, std::vector<Signature::InPlace>> ||
                            std::is_same_v<T, std::vector<DeviceImage::Table>>;
    if (is_new && in.version() == 1) return {};
    for (size_t left = in.count(); left > 0; --left)
      value.push_back(read<typename T::value_type>(in));
  } else {
    visit_fields(value, [&]<class Field>(Field &field) { field = read<Field>(in); });
  }
  return value;
}

} // namespace

void Encoder::put(int64_t number) {
  bytes_.append(reinterpret_cast<const char *>(&number), sizeof number);
}

void Encoder::put(std::string_view text) {
  put(std::ssize(text));
  bytes_ += text;
}

void Encoder::put(const std::vector<std::string> &texts) { write(*this, texts); }
void Encoder::put(const Compiled &compiled) { write(*this, compiled); }

std::string Encoder::sealed(std::string_view magic) const {
  Encoder file;
  file.bytes_ = magic;
  file.put(artifact_version);
  file.put(checksum_of(bytes_));
  file.put(bytes_);
  return std::move(file.bytes_);
}

Decoder::Decoder(std::string_view sealed, std::string_view magic, std::string name, Location at)
    : rest_(sealed), name_(std::move(name)), at_(std::move(at)) {
  if (sealed.empty()) refuse("it is empty");
  if (!magic.starts_with(sealed.substr(0, magic.size())))
    fail(at_, name_, " is not a Heddle artifact, or its start is damaged");
  take(magic.size());
  get(version_);
  if (version_ < 1 || version_ > artifact_version)
    fail(at_, name_, " has format version ", version_, ", but this Heddle reads versions 1 to ",
         artifact_version, "; it is from a newer Heddle, or is damaged");
  auto checksum = read<int64_t>(*this);
  if (size_t length = count(); length != rest_.size()) refuse("it goes on past its end");
  if (checksum != checksum_of(rest_)) refuse("its checksum is wrong");
}

void Decoder::get(int64_t &number) {
  std::memcpy(&number, take(sizeof number).data(), sizeof number);
}
void Decoder::get(std::string &text) { text = take(count()); }
void Decoder::get(std::vector<std::string> &texts) {
  texts = read<std::vector<std::string>>(*this);
}
void Decoder::get(Compiled &compiled) { compiled = read<Compiled>(*this); }

size_t Decoder::count() {
  auto count = read<size_t>(*this);
  if (count > rest_.size()) refuse("it is cut short");
  return count;
}

std::string_view Decoder::take(size_t count) {
  if (count > rest_.size()) refuse("it is cut short");
  std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

void Decoder::refuse(std::string_view why) const { fail(at_, name_, " is damaged: ", why); }

} // namespace heddle::detail
