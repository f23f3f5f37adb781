// The other tools' formats. Each has a folder here, and a line in importers.cpp.
#pragma once

#include <span>

#include "analyze/sources/content.h"
#include "analyze/sources/sqlite_source.h"

namespace gpuinject::analyze {

// A file to import: a database, or else its bytes. Text is in UTF-8.
struct ForeignFile {
  std::string path;  // for advice
  const SqliteSource* database = nullptr;
  ByteStream* bytes = nullptr;
  // To be told each share of the work on a database that is done.
  std::function<void(double)> on_progress = [](double) {};
};

struct Importer {
  ContentKind kind;
  // Tells it from the later formats of the same kind. The last of each kind has none, and explains what it
  // cannot read.
  bool (*recognises)(const ForeignFile& file);
  // Makes a trace in the empty database `target`, or throws BadFile.
  void (*import)(const ForeignFile& file, schema::Database& target);
};

bool is_importable(ContentKind kind);
void import_file(ContentKind kind, const ForeignFile& file, schema::Database& target);

}  // namespace gpuinject::analyze
