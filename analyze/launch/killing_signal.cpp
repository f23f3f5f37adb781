#include "analyze/launch/killing_signal.h"

#include <unistd.h>

#include "schema/database.h"
#include "schema/liveness.h"

namespace gpuinject::analyze {

void record_killing_signal(const std::vector<std::string>& traces, int signal) {
  for (const std::string& path : traces) {
    if (schema::is_live(path)) continue;
    try {
      schema::Database database(path, SQLITE_OPEN_READWRITE);
      schema::Statement(database,
                        "INSERT INTO raw_fact SELECT id, 'exit', 'signal', ? FROM raw_process "
                        "WHERE parent_pid = ? AND ending IS NOT 'exec'")
          .run(signal, getpid());
    } catch (const schema::DatabaseError&) {
      // The trace still says that it has no ending.
      continue;
    }
  }
}

}  // namespace gpuinject::analyze
