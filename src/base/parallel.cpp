#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace magicshot {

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
