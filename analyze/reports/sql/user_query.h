// A query that the user typed, which may read and do nothing else.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "analyze/reports/report.h"
#include "schema/database.h"

namespace gpuinject::analyze {

class UserQuery {
 public:
  // Throws a UserError if `sql` is not one valid statement that only reads. `path` is for messages.
  UserQuery(schema::Database& database, const std::string& sql, std::string path);

  // The tables that it reads, also through views.
  const std::set<std::string>& tables() const { return tables_; }

  // Runs it. The table fetches its rows as they are printed, so it must not outlive this.
  Table results();

 private:
  void prepare(const std::string& sql);
  bool fetch(Row& row);
  [[noreturn]] void fail(int code) const;

  schema::Database& database_;
  std::string path_;
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement_{nullptr, &sqlite3_finalize};
  std::set<std::string> tables_;
};

}  // namespace gpuinject::analyze
