#include "schema/origin_writer.h"

namespace gpuinject::schema {
namespace {

constexpr std::pair<std::string_view, std::string_view> kElementTypes[] = {
    {"float", "f32"},
    {"c10::BFloat16", "bf16"},
    {"c10::Half", "f16"},
    {"long int", "s64"},
    {"long", "s64"},
    {"bool", "bool"},
    {"double", "f64"},
    {"int", "s32"},
    {"short int", "s16"},
    {"short", "s16"},
    {"signed char", "s8"},
    {"unsigned char", "u8"},
    {"short unsigned int", "u16"},
    {"unsigned int", "u32"},
    {"long unsigned int", "u64"},
    {"c10::Float8_e4m3fn", "f8e4m3"},
    {"c10::Float8_e5m2", "f8e5m2"},
    {"c10::complex<float>", "c64"},
    {"c10::complex<double>", "c128"},
};

std::string_view short_type(std::string_view torch_type) {
  constexpr std::string_view kScope = "c10::";
  for (const auto& [name, short_name] : kElementTypes) {
    if (name == torch_type) return short_name;
  }
  return torch_type.starts_with(kScope) ? torch_type.substr(kScope.size()) : "";
}

}  // namespace

bool is_element_type(std::string_view torch_type) { return !short_type(torch_type).empty(); }

void add_shape(std::string_view torch_type, std::span<const int64_t> sizes, std::string& shapes) {
  if (!shapes.empty()) shapes += ' ';
  shapes += short_type(torch_type);
  shapes += '[';
  for (const int64_t& size : sizes) (shapes += &size == sizes.data() ? "" : ",") += std::to_string(size);
  shapes += ']';
}

bool needs_arguments(std::string_view operator_name) {
  return operator_name.find("conv") != std::string_view::npos ||
         operator_name.find("attention") != std::string_view::npos;
}

OriginWriter::OriginWriter(Database& database, CatalogWriter& catalog)
    : database_(database),
      catalog_(catalog),
      insert_(database, "INSERT INTO raw_origin VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)") {}

OriginId OriginWriter::origin(const Origin& origin, StackId stack) {
  const auto text = [&](const std::string& value) {
    return value.empty() ? kUnknown : static_cast<int64_t>(catalog_.string(value));
  };
  const std::array row{
      text(origin.operator_name), text(origin.backward), text(origin.module),         text(origin.shapes),
      text(origin.arguments),     text(origin.ranges),   static_cast<int64_t>(stack), origin.message_bytes,
      origin.communicator,        origin.ranks};
  return OriginId{origins_.id_of(row, [&] {
    std::apply([this](auto... cells) { insert_.run(cells...); }, row);
    return database_.last_row_id();
  })};
}

}  // namespace gpuinject::schema
