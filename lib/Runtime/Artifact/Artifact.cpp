#include "Runtime/Access.h"
#include "Runtime/Artifact/Format.h"
#include "Runtime/Call/Kernels.h"
#include "Support/ApiBoundary.h"
#include "Support/Fail.h"
#include "Support/Files.h"

namespace heddle {
namespace {

using detail::location_of;

constexpr std::string_view magic = "\x89HEDDLE\n";

class Opened final : public detail::ArtifactData {
public:
  Opened(std::string_view bytes, std::string name, std::source_location at) {
    detail::Decoder in(bytes, magic, std::move(name), location_of(at));
    in.get(compiled);
    in.get(shared_object_);
    in.get(assembly_);
    in.get(llvm_ir_);
    in.get(remarks_);
    if (!compiled.signature.in_place.empty()) in_place_form_ = std::make_shared<Opened>(in);
  }
  /// An in-place form is saved without its texts.
  explicit Opened(detail::Decoder &in) {
    in.get(compiled);
    in.get(shared_object_);
  }

  std::string shared_object() const override { return shared_object_; }
  std::string assembly() const override { return assembly_; }
  std::string llvm_ir() const override { return llvm_ir_; }
  std::vector<std::string> remarks() const override { return remarks_; }
  std::shared_ptr<const ArtifactData> in_place_form() const override { return in_place_form_; }

private:
  std::string shared_object_, assembly_, llvm_ir_;
  std::vector<std::string> remarks_;
  std::shared_ptr<const ArtifactData> in_place_form_;
};

std::string encode(const detail::ArtifactData &data, const Location &at) {
  if (!data.compiled.host_functions.empty())
    fail(at, quote(data.compiled.signature.name),
         " cannot be saved: its call_host names addresses that only this process has");
  detail::Compiled compiled = data.compiled;
  std::shared_ptr<const detail::ArtifactData> form;
  try {
    form = data.in_place_form();
  } catch (const Error &) {
    // The form may pass a limit that the kernel keeps to. The saved kernel then refuses such calls.
    compiled.signature.in_place.clear();
  }
  detail::Encoder out;
  out.put(compiled);
  out.put(data.shared_object());
  out.put(data.assembly());
  out.put(data.llvm_ir());
  out.put(data.remarks());
  if (form) {
    out.put(form->compiled);
    out.put(form->shared_object());
  }
  std::string bytes = out.sealed(magic);
  if (std::ssize(bytes) > detail::max_artifact_bytes)
    fail(at, "the artifact would be longer than the limit of ", detail::max_artifact_bytes,
         " bytes");
  return bytes;
}

} // namespace

Artifact detail::make_artifact(std::shared_ptr<const ArtifactData> data) {
  return RuntimeAccess::make<Artifact>(std::move(data));
}

Artifact Artifact::open(const std::filesystem::path &path, std::source_location at) {
  return at_api_boundary([&] {
    std::string bytes = detail::read_file(path, detail::max_artifact_bytes, location_of(at));
    return Artifact(std::make_shared<Opened>(bytes, quote(path.native()), at));
  });
}

Artifact Artifact::open(std::span<const std::byte> bytes, std::source_location at) {
  std::string_view text(reinterpret_cast<const char *>(bytes.data()), bytes.size());
  return at_api_boundary(
      [&] { return Artifact(std::make_shared<Opened>(text, "the block of bytes", at)); });
}

void Artifact::save(const std::filesystem::path &path, std::source_location at) const {
  at_api_boundary(
      [&] { detail::replace_file(path, encode(*data_, location_of(at)), location_of(at)); });
}

std::vector<std::byte> Artifact::save() const {
  return at_api_boundary([&] {
    std::string text = encode(*data_, {});
    auto bytes = std::as_bytes(std::span(text));
    return std::vector(bytes.begin(), bytes.end());
  });
}

std::string Artifact::assembly() const {
  return at_api_boundary([&] { return data_->assembly(); });
}

std::string Artifact::llvm_ir() const {
  return at_api_boundary([&] { return data_->llvm_ir(); });
}

std::vector<std::string> Artifact::remarks() const {
  return at_api_boundary([&] { return data_->remarks(); });
}

} // namespace heddle
