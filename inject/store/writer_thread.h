// The one thread that decodes and stores. It owns the file from its creation to its last commit.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "inject/cupti/buffers.h"
#include "inject/cupti/decoder.h"
#include "inject/life/ending.h"
#include "inject/origins/origin_log.h"
#include "inject/stacks/stack_recorder.h"
#include "inject/store/catalog_sweeper.h"
#include "inject/store/recorder.h"
#include "inject/store/trace_file.h"
#include "inject/tracer.h"

namespace gpuinject::inject {

class WriterThread {
 public:
  WriterThread(Tracer& tracer, const Cupti& cupti, CuptiBuffers& buffers, Ending& ending);

  // Starts the thread and waits a little for the file. Only the first call does anything.
  void start();
  bool has_started() const { return stage_ != Stage::kDormant; }

  // These take effect after all that is queued.
  void post_stacks(StackRecorder* stacks);
  void post_origins(OriginLog* origins);
  void post_own_thread(uint32_t tid);
  void post_stored_until(int64_t unix_ns);
  void post_finish();
  // Returns when all that is queued has been committed, or after `patience_ns`.
  void commit_now(int64_t patience_ns);

 private:
  enum class Stage : uint8_t { kDormant, kCreating, kCreated };

  void run();
  bool create_file();
  void write_until_the_end();
  bool wait_for_failed_exec(int withdrawals);
  void store(const Buffer& buffer);
  bool flusher_is_stuck(bool idle);
  bool reached_size_cap();
  bool commit_is_due() const;
  void commit(bool last);
  void drop_old_rows();
  void check_for_missing_kernels();
  void finish(const std::string& ending);
  void give_up(const std::exception& error);

  Tracer& tracer_;
  const Cupti& cupti_;
  CuptiBuffers& buffers_;
  Ending& ending_;
  const Destination destination_;
  schema::Process process_;  // as last committed
  std::atomic<Stage> stage_ = Stage::kDormant;

  std::unique_ptr<TraceFile> file_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<Decoder> decoder_;
  std::optional<CatalogSweeper> sweeper_;
  StackRecorder* stacks_ = nullptr;
  OriginLog* origins_ = nullptr;

  int64_t committed_steady_ns_ = 0;
  int64_t committed_rows_ = 0;
  int64_t busy_steady_ns_ = 0;
  bool has_nvtx_events_ = false;
  bool reached_checkpoint_ = false;
  bool all_delivered_ = false;
};

}  // namespace gpuinject::inject
