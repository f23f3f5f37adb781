// Decides, launch by launch, whether CUPTI records a graph's nodes or only its whole run.
//
// CUPTI has one switch for the process, and these were measured:
//   - It crashes in a whole launch of a graph that was instantiated or updated while the switch was off.
//   - It crashes if the switch moves while another thread is in a launch.
//   - A whole launch still stamps its nodes' times over those of the graph's last launch by nodes. So whole
//     launches resume only when those records have come back, which takes a wait of the program's own.
//   - Enabling a node loses the times of the graph's last whole launch, unless a flush has collected them.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "inject/cupti/buffers.h"
#include "inject/cupti/library.h"
#include "schema/settings.h"

namespace gpuinject::inject {

// What a CUDA function has to do with the switch.
enum class GraphRole : uint8_t { kNone, kLaunches, kInstantiates, kUpdates, kEdits, kAddsCondition, kWaits };

class GraphSwitch {
 public:
  GraphSwitch(const Cupti& cupti, CuptiBuffers& buffers, RecordQueue& queue, const schema::Settings& settings)
      : cupti_(cupti), buffers_(buffers), queue_(queue), settings_(settings) {}

  GraphRole role_of(std::string_view function) const;
  void on_call(GraphRole role, const CUpti_CallbackData& call);
  // Before kernels are recorded, and after they no longer are.
  void set_recording(bool on);
  // Once the work of the calls from this one on is stored. An earlier launch is no sample.
  void sample_from(uint32_t correlation_id);

 private:
  enum class Wish : uint8_t { kNeedsNodes, kPrefersNodes, kPrefersWhole, kNeedsWhole };

  bool samples() const { return settings_.graphs == schema::Graphs::kSampled; }
  void enter(GraphRole role, const CUpti_CallbackData& call);
  void leave(GraphRole role);
  void collect_nodes();
  // These need the lock.
  void follow_wish(std::unique_lock<std::mutex>& lock, GraphRole role, CUgraphExec graph);
  Wish wish_of(GraphRole role, CUgraphExec graph);
  bool has_uncollected_nodes();
  void move(bool whole);
  void give_up(std::string_view why);

  const Cupti& cupti_;
  CuptiBuffers& buffers_;
  RecordQueue& queue_;
  const schema::Settings& settings_;
  std::mutex
      turnstile_;  // held while waiting for the calls in progress, so that no more begin; before mutex_
  std::mutex mutex_;
  bool whole_ = false;
  bool recording_ = false;
  std::optional<uint32_t> first_stored_call_;
  bool has_given_up_ = false;
  int calls_in_progress_ = 0;  // of those that depend on the switch
  std::unordered_map<CUgraphExec, int64_t> sampled_at_ns_;
  std::atomic<int64_t> uncollected_until_unix_ns_ = 0;  // 0 if there are none
  std::atomic<int64_t> next_flush_ns_ = 0;
};

}  // namespace gpuinject::inject
