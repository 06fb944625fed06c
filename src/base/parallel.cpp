#include "base/parallel.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <fstream>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace magicshot {

unsigned available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return std::max(1, CPU_COUNT(&allowed));
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

std::size_t available_memory() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
  }
  static const std::size_t container_limit = [] {
    for (const char* path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (std::size_t limit = 0; std::ifstream(path) >> limit) return limit;
    }
    return ~std::size_t{0};
  }();
  return std::min(bytes, container_limit);
}

void parallel_for(std::size_t tasks, unsigned threads,
                  const std::function<void(std::size_t, unsigned)>& task,
                  const std::function<void()>& while_waiting) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::condition_variable one_finished;
  std::size_t finished = 0;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& body) {
    try {
      body();
    } catch (...) {
      next = tasks;
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  const auto work = [&](unsigned worker) {
    guarded([&] {
      for (std::size_t index = next++; index < tasks; index = next++) task(index, worker);
    });
    const std::lock_guard lock(mutex);
    ++finished;
    one_finished.notify_one();
  };

  const std::size_t workers = std::min<std::size_t>(threads, tasks);
  std::vector<std::thread> helpers;
  helpers.reserve(workers);
  try {
    for (unsigned worker = 1; worker < workers; ++worker) helpers.emplace_back(work, worker);
  } catch (const std::system_error&) {
    // The system has no more threads to give; those that started do all the tasks.
  }
  work(0);
  const auto all_finish_soon = [&] {
    std::unique_lock lock(mutex);
    return one_finished.wait_for(lock, std::chrono::milliseconds(20),
                                 [&] { return finished > helpers.size(); });
  };
  guarded([&] {
    while (while_waiting && !all_finish_soon()) while_waiting();
  });
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace magicshot
