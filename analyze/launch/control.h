// Gives an order to the running processes of a trace's run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/control.h"
#include "schema/liveness.h"

namespace gpuinject::analyze {

enum class Reach : uint8_t { kAnswered, kEnded, kElsewhere, kGone, kNotListening, kSilent, kOtherUser };

struct ControlledProcess {
  std::string path;
  schema::TraceOwner owner;
  Reach reach = Reach::kSilent;
  schema::ControlMessage answer;
};

// One for each file of the run that `trace` belongs to, or of the newest run in that folder. It needs no lock
// on them, and returns within a second. Throws UserError if there is no such run.
std::vector<ControlledProcess> control_run(const std::string& trace, schema::ControlMessage order);

}  // namespace gpuinject::analyze
