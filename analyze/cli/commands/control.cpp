#include "analyze/launch/control.h"

#include <fmt/core.h>

#include "analyze/base/error.h"
#include "analyze/base/scratch_database.h"
#include "analyze/base/units.h"
#include "analyze/cli/command_parts.h"
#include "analyze/cli/typed_values.h"
#include "analyze/sources/merge.h"

namespace gpuinject::analyze {
namespace {

using Order = schema::ControlMessage::Order;

struct Standing {
  const char* state;
  const char* problem = nullptr;
};

Standing standing_of(const ControlledProcess& process) {
  using State = schema::ControlMessage::State;
  switch (process.reach) {
    case Reach::kAnswered:
      if (process.answer.state == State::kRecording) return {"recording"};
      if (process.answer.state == State::kWaiting) return {"waiting"};
      if (process.answer.state == State::kDormant) return {"dormant"};
      return {"failed", "cannot record any more. Its summary says why."};
    case Reach::kEnded:
      return {"ended"};
    case Reach::kElsewhere:
      return {"elsewhere"};
    case Reach::kGone:
      return {"gone", "has gone, as after a kill or a crash. Its trace can still be read."};
    case Reach::kNotListening:
      return {"not listening",
              "takes no orders. Start it with --capture on-demand, --sample or --keep-last; if it is in a "
              "container, give this command in there."};
    case Reach::kOtherUser:
      return {"refused", "belongs to another user. Give this command as that user."};
    case Reach::kSilent:
      break;
  }
  return {"no answer", "does not answer. It may be suspended, or held up by its disk; try again."};
}

int give_order(const Invocation& invocation, Order order) {
  schema::ControlMessage message{.order = order};
  if (invocation.has("--duration")) {
    message.duration_ns = parse_duration("--duration", invocation.value("--duration"));
    if (message.duration_ns <= 0) throw UserError("--duration must be longer than 0, such as 10s");
  }
  Report report;
  Table table{.columns = {{"state", "State"},
                          {"pid", "Pid", Unit::kPlain},
                          {"rank", "Rank", Unit::kPlain},
                          {"captures", "Captures", Unit::kCount},
                          {"stops_in_ns", "Stops in", Unit::kNanoseconds},
                          {"host", "Host"},
                          {"file", "File"}},
              .text_rows = SIZE_MAX};
  int64_t answered = 0;
  int64_t elsewhere = 0;
  for (const ControlledProcess& process : control_run(invocation.trace, message)) {
    const Standing standing = standing_of(process);
    const bool has_answer = process.reach == Reach::kAnswered;
    answered += has_answer ? 1 : 0;
    if (process.reach == Reach::kElsewhere) {
      ++elsewhere;
      continue;
    }
    if (standing.problem != nullptr)
      report.warnings.push_back(
          fmt::format("Process {} ({}) {}", process.owner.pid, process.path, standing.problem));
    table.rows.push_back({standing.state, process.owner.pid, known(process.owner.rank),
                          has_answer ? Value(process.answer.captures) : Value(),
                          process.answer.duration_ns > 0 ? Value(process.answer.duration_ns) : Value(),
                          process.owner.host, process.path});
  }
  if (answered == 0 && report.warnings.empty())
    report.warnings.emplace_back("No process of this run is running on this host.");
  report.set("answered", answered);
  report.set("on_other_hosts", elsewhere);
  report.add(std::move(table));
  if (elsewhere > 0) {
    report.say(fmt::format("{} on other hosts: give this command there too, with srun or mpirun.",
                           counted(elsewhere, "process is", "processes are")),
               Style::kFaint);
  }
  print_report(report, invocation.output);
  return report.warnings.empty() ? kExitDone : kExitCheckFailed;
}

// What follows the last moment that is wholly stored is left out of the captures, and so counts as no loss.
void end_at_snapshot(schema::Database& copy, const std::vector<ControlledProcess>& processes) {
  for (const ControlledProcess& process : processes) {
    if (process.reach == Reach::kGone) continue;
    schema::Statement(copy, "UPDATE raw_process SET ending = 'snapshot' WHERE ending IS NULL AND pid = ?")
        .run(process.owner.pid);
  }
  copy.execute(R"(
    INSERT INTO raw_capture SELECT id, 0, NULL FROM raw_process WHERE ending = 'snapshot'
      AND id NOT IN (SELECT process_id FROM raw_capture UNION SELECT process_id FROM raw_note WHERE code = 'dormant');
    UPDATE raw_capture SET end_ns = max(start_ns, (SELECT end_ns FROM raw_process WHERE id = process_id))
    WHERE end_ns IS NULL AND process_id IN (SELECT id FROM raw_process WHERE ending = 'snapshot'))");
}

int save_snapshot(const Invocation& invocation) {
  if (!invocation.has("--output"))
    throw UserError("snapshot needs a file to write: control snapshot -o FILE");
  const std::vector<ControlledProcess> processes = control_run(invocation.trace, {.order = Order::kStore});
  return writes([&](const Invocation&, const TraceFiles& files, OutputFile& output) {
    const auto scratch = std::make_shared<ScratchFile>();
    schema::Database copy = write_scratch_database(scratch);
    print_messages(merge_traces(files, copy), "left out: ");
    end_at_snapshot(copy, processes);
    output.write(*scratch);
  })(invocation);
}

int control(const Invocation& invocation) {
  const std::string& action = invocation.arguments[0];
  for (const std::string option : {"--duration", "--output", "--force"}) {
    const char* owner = option == "--duration" ? "start" : "snapshot";
    if (invocation.has(option) && action != owner)
      throw UserError(fmt::format("{} goes with 'control {}', not with 'control {}'", option, owner, action));
  }
  if (action == "snapshot") return save_snapshot(invocation);
  return give_order(invocation, action == "start"  ? Order::kStart
                                : action == "stop" ? Order::kStop
                                                   : Order::kStatus);
}

}  // namespace

Command control_command() {
  return {
      .name = "control",
      .group = Group::kTracing,
      .summary = "Start or stop recording in a running program, or save a snapshot",
      .description =
          "ACTION is start, stop, status or snapshot. The first three reach each of your processes on this "
          "host that belongs to the trace's run, if that was started with --capture on-demand, --sample or "
          "--keep-last. The exit status is 1 if one has gone or does not answer, or if none is running. "
          "snapshot joins the run's files as they are now into one.",
      .examples = {"gpuanalyze trace.db control start --duration 10s", "gpuanalyze trace.db control status",
                   "gpuanalyze trace.db control snapshot -o incident.db"},
      .arguments = {"ACTION"},
      .argument_choices = {"start", "stop", "status", "snapshot"},
      .options = {{"--duration", "TIME", "For start: stop again after this long, such as 10s"},
                  {"--output", "FILE", "For snapshot: the file to write", "-o"},
                  {"--force", "", "Replace FILE if it exists"}},
      .takes_filters = false,
      .run = control};
}

}  // namespace gpuinject::analyze
