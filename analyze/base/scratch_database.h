// SQLite on scratch files, through a small virtual file system.
#pragma once

#include <memory>

#include "analyze/base/scratch_file.h"
#include "schema/database.h"

namespace gpuinject::analyze {

// A connection keeps its file alive. There are no locks: finish writing before reading.
schema::Database read_scratch_database(std::shared_ptr<ScratchFile> file);

// Writes without a journal. A `hot_journal`, which a killed writer has left, is rolled back first.
schema::Database write_scratch_database(std::shared_ptr<ScratchFile> file,
                                        std::shared_ptr<ScratchFile> hot_journal = nullptr);

}  // namespace gpuinject::analyze
