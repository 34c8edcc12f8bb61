// The thread that reads files while a program is being recorded.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "symbols/file_finder.h"
#include "symbols/resolver.h"

namespace sonde::symbols {

// Addresses of one module. With none, it asks only that the module be loaded if there is time.
struct Request {
  ModuleSpec module;
  std::vector<std::pair<LocationId, uint64_t>> addresses;
};
using Requests = std::map<ModuleId, Request>;

struct Answer {
  ModuleId module{};
  SymbolSource source = SymbolSource::kMissing;
  std::vector<std::pair<LocationId, TextFrames>> locations;
};

class Worker {
 public:
  explicit Worker(SymbolOptions options);
  ~Worker();

  // After `Program::kEnded`, modules are no longer loaded ahead of need.
  void submit(Requests requests, Program program);
  std::vector<Answer> take_answers();
  // Waits until there are answers to take. False if there are none, and none will come.
  bool wait_for_answers();

 private:
  using Clock = std::chrono::steady_clock;

  struct Loaded {
    std::unique_ptr<Resolver> resolver;
    Program made_when = Program::kRunning;
    size_t heap_bytes = 0;
    Clock::time_point last_use;
  };

  void run();
  std::pair<ModuleId, Request> take_request(ModuleId after);
  Answer answer(ModuleId id, const Request& request, Program program);
  void make_room(Program program);

  // Only the thread touches these.
  FileFinder finder_;
  absl::flat_hash_map<ModuleId, Loaded> loaded_;
  size_t loaded_bytes_ = 0;

  std::mutex mutex_;  // Never held while a file is read.
  std::condition_variable changed_;
  Requests requests_;
  std::deque<std::pair<ModuleId, Request>> preloads_;
  std::vector<Answer> answers_;
  size_t unanswered_ = 0;
  Program program_ = Program::kRunning;
  bool is_stopping_ = false;

  std::thread thread_;
};

}  // namespace sonde::symbols
