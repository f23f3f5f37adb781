#include "analyze/sources/importers.h"

#include <algorithm>

namespace gpuinject::analyze {

bool is_nvprof_profile(const ForeignFile& file);
void import_nvprof(const ForeignFile& file, schema::Database& target);
void import_nsys_report(const ForeignFile& file, schema::Database& target);
void import_nsys(const ForeignFile& file, schema::Database& target);
void import_torch(const ForeignFile& file, schema::Database& target);

namespace {

constexpr Importer kImporters[] = {
    {ContentKind::kOtherSqlite, is_nvprof_profile, import_nvprof},
    {ContentKind::kOtherSqlite, nullptr, import_nsys},
    {ContentKind::kNsysReport, nullptr, import_nsys_report},
    {ContentKind::kJson, nullptr, import_torch},
};

}  // namespace

bool is_importable(ContentKind kind) { return std::ranges::count(kImporters, kind, &Importer::kind) > 0; }

void import_file(ContentKind kind, const ForeignFile& file, schema::Database& target) {
  for (const Importer& importer : kImporters) {
    if (importer.kind == kind && (importer.recognises == nullptr || importer.recognises(file)))
      return importer.import(file, target);
  }
}

}  // namespace gpuinject::analyze
