// Turns CUPTI's records into the trace's. A new kind needs one function and one line in
// Decoder::decode_record.
//
// Each function reads the oldest struct that has its fields, since later versions only add to the end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "inject/cupti/library.h"
#include "inject/cupti/newer_records.h"
#include "inject/store/recorder.h"
#include "inject/support/clock.h"
#include "schema/intern_cache.h"

namespace gpuinject::inject {

class Decoder {
 public:
  Decoder(const Cupti& cupti, Recorder& recorder) : cupti_(cupti), recorder_(recorder) {}

  // Returns the time from the first GPU work in the buffer to the last, if it has any.
  std::optional<int64_t> decode(const Buffer& buffer);
  // Calls and overheads on this thread are the tracer's own doing.
  void ignore_thread(uint32_t tid) { own_tids_.push_back(tid); }
  // Marks the stretch in which work that a forced flush delivered without times may have run.
  void account_for_unfinished_work();
  void forget(const schema::UnusedRows& unused);

 private:
  struct Site {
    schema::SiteId id{};
    bool is_launch = false;
  };
  struct RecentSite {
    std::array<int64_t, 2> key{};
    Site site;
  };

  void decode_record(const CUpti_Activity& record);
  template <class Record>
  void if_captured(void (Decoder::*decode)(const Record&), const CUpti_Activity& header);

  // decode_work.cpp
  void kernel(const CUpti_ActivityKernel9& record);
  void copy(const CUpti_ActivityMemcpy6& record);
  void peer_copy(const CUpti_ActivityMemcpyPtoP4& record);
  void memset(const CUpti_ActivityMemset4& record);
  void graph_run(const CUpti_ActivityGraphTrace& record);
  void device_graph_run(const CUpti_ActivityDeviceGraphTrace& record);
  void decompression(const CUpti_ActivityMemDecompress& record);
  void host_launch(const HostLaunchRecord& record);
  void graph_host_node(const GraphHostNodeRecord& record);
  template <class Record>
  schema::GpuWork work(const Record& record);

  // decode_host.cpp
  void call(const CUpti_ActivityAPI& record);
  Site new_site(const CUpti_ActivityAPI& record);
  void sync(const CUpti_ActivitySynchronization2& record);
  void event(const CUpti_ActivityCudaEvent2& record);
  void allocation(const CUpti_ActivityMemory3& record);
  void pool(const CUpti_ActivityMemoryPool2& record);
  void unified_memory(const CUpti_ActivityUnifiedMemoryCounter2& record);
  void overhead(const CUpti_ActivityOverhead3& record);
  void jit(const CUpti_ActivityJit2& record);

  // decode_descriptions.cpp
  void device(const CUpti_ActivityDevice4& record);
  void context(const CUpti_ActivityContext2& record);
  void stream(const CUpti_ActivityStream& record);

  void name(const CUpti_ActivityName& record);
  void marker(const CUpti_ActivityMarker2& record);
  void marker_data(const CUpti_ActivityMarkerData& record);
  void store_pending_mark();

  int64_t time(uint64_t timestamp) {
    return recorder_.time(timestamp == 0 ? 0 : timestamp + record_clock().to_unix_ns);
  }
  schema::Writer& writer() { return recorder_.writer(); }
  schema::StreamId stream_of(int64_t device, uint32_t context, uint32_t stream);
  static std::string_view text(const char* pointer) { return pointer != nullptr ? pointer : ""; }

  const Cupti& cupti_;
  Recorder& recorder_;
  bool is_own(uint32_t tid) const { return std::ranges::find(own_tids_, tid) != own_tids_.end(); }
  std::vector<uint32_t> own_tids_;

  // Nine records in ten can be calls, so a small table spares most of them the hash map.
  std::array<RecentSite, 64> recent_sites_{};
  schema::IntegersMap<2, Site> sites_;

  const Buffer* buffer_ = nullptr;
  int64_t first_end_in_buffer_ns_ = 0;
  int64_t last_end_in_buffer_ns_ = 0;
  std::unordered_map<schema::StreamId, int64_t> last_end_in_stream_ns_;
  std::unordered_map<schema::StreamId, int64_t> unfinished_since_ns_;

  std::set<std::string, std::less<>> domains_;
  std::optional<std::pair<uint32_t, schema::Range>> pending_mark_;  // waits for its MARKER_DATA
};

}  // namespace gpuinject::inject
