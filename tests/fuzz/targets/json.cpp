// The JSON reader and the events, without the database that makes a whole import a hundred times as slow.
#include <string>

#include "analyze/sources/torch/event.h"
#include "schema/secrets.h"
#include "tests/fuzz/targets/harness.h"

using namespace gpuinject;

namespace {

// All that was read, as text.
std::string read_events(const uint8_t* data, size_t size, size_t piece) {
  fuzz::MemoryStream input(data, size, piece);
  analyze::JsonReader json(input);
  analyze::torch::Event event;
  std::string seen;
  const auto read_list = [&] {
    json.elements([&] {
      analyze::torch::read_event(json, event);
      seen += event.name + event.rank_label + std::to_string(event.ts_ns);
    });
  };
  try {
    if (json.at_array()) {
      read_list();
    } else {
      json.members([&](std::string_view) { read_list(); });
    }
    return seen + json.finish();
  } catch (const analyze::BadFile& error) {
    return seen + error.what();
  } catch (const analyze::JsonCutShort&) {
    return seen;
  }
}

}  // namespace

// Where the reader's buffer ends must make no difference.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string seen = read_events(data, size, size);
  if (seen != read_events(data, size, 1 + size % 400)) std::abort();
  schema::masked_options(seen);
  return 0;
}
