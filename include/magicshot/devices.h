// What GPUs there are, what this build holds for them, and memory that they can write rows into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace magicshot {

enum class Vendor : std::uint8_t { Cuda, Hip, Emulated };

/// In the order of preference.
enum class CodeKind : std::uint8_t { Exact, Generic, SpirV, Ptx };

enum class BackendStatus : std::uint8_t { NotBuilt, NoRuntime, NoDevice, Forked, Available };

/// "cuda", "hip" or "emulated".
std::string_view name_of(Vendor vendor);
/// "exact", "generic", "spirv" or "ptx".
std::string_view name_of(CodeKind kind);
/// "not built", "no runtime", "no device", "forked" or "available".
std::string_view name_of(BackendStatus status);

/// The general kernels, compiled for one target and embedded in the library.
struct CodeObject {
  /// Such as "gfx942", "gfx11-generic", "amdgcnspirv", "sm_90" or "compute_80".
  std::string target;
  CodeKind kind = CodeKind::Exact;
  bool compressed = false;
  std::size_t bytes = 0;
};

/// As read from the device.
struct DeviceProperties {
  /// What to pass as a sampler's device, such as "cuda:0".
  std::string id;
  Vendor vendor = Vendor::Cuda;
  int ordinal = 0;
  /// Such as "NVIDIA H100 80GB HBM3".
  std::string name;
  /// Such as "sm_90" or "gfx942:sramecc+:xnack-".
  std::string architecture;
  unsigned wave_size = 0;
  unsigned multiprocessors = 0;
  unsigned max_block_size = 0;
  unsigned max_threads_per_multiprocessor = 0;
  /// The most that a kernel can ask for.
  std::size_t shared_bytes_per_block = 0;
  std::size_t shared_bytes_per_multiprocessor = 0;
  std::size_t l2_cache_bytes = 0;
  std::size_t memory_bytes = 0;
};

struct DeviceInfo : DeviceProperties {
  /// The best embedded code object that fits and that the driver has not refused. With none, the
  /// general kernels are compiled on first use.
  std::optional<CodeObject> picked;
};

struct BackendInfo {
  Vendor vendor = Vendor::Cuda;
  BackendStatus status = BackendStatus::NotBuilt;
  /// Why the back end is not available, with the remedy; empty when it is.
  std::string reason;
  /// What compiled the code objects; empty if there are none.
  std::string toolchain;
  std::vector<CodeObject> code_objects;
  /// Of the CUDA driver or the HIP runtime; empty if it did not load.
  std::string runtime_library;
  std::string runtime_version;
  /// Of NVRTC or hipRTC; empty if it did not load, and then `compiler_reason` says why.
  std::string compiler_library;
  std::string compiler_version;
  std::string compiler_reason;
  std::vector<DeviceInfo> devices;
};

/// Opens no library. A CUDA back end needs no toolkit at build time, so only
/// MAGICSHOT_ENABLE_CUDA=OFF leaves it out.
bool is_built(Vendor vendor);
/// Built, with a driver and a device. Like backend_info(), this starts the driver, which the
/// children of a later fork() then cannot use.
bool is_available(Vendor vendor);
/// For Cuda or Hip. A back end that cannot be used is described, not an error.
BackendInfo backend_info(Vendor vendor);
/// Of any device of SamplingOptions but "cpu"; throws the DeviceError that a sampler would.
DeviceProperties device_properties(const std::string& device = "gpu");

/// Looks in this folder for NVRTC, hipRTC and the HIP runtime before the usual places. It has no
/// effect on a library that is already open.
void add_gpu_library_folder(const std::string& folder);

/// Where compiled kernels are kept: $MAGICSHOT_CACHE_DIR, else magicshot under $XDG_CACHE_HOME or
/// ~/.cache. Empty if none of these is set.
std::string kernel_cache_folder();

/// Uninitialised memory on a GPU, in the context that CuPy and PyTorch use; see
/// RowBuffers::on_device. Copies share the same memory.
class DeviceBuffer {
 public:
  DeviceBuffer(const std::string& device, std::size_t bytes);

  /// An address on the device.
  [[nodiscard]] void* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const DeviceProperties& device() const { return device_; }

  /// Copies `bytes` bytes from `offset` on, and waits for them.
  void copy_to_host(void* host_memory, std::size_t bytes, std::size_t offset = 0) const;

 private:
  DeviceProperties device_;
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

/// Uninitialised host memory that a GPU copies rows into at full speed. It is slow to allocate, so
/// reuse it. Copies share the same memory.
class PageLockedBuffer {
 public:
  PageLockedBuffer(const std::string& device, std::size_t bytes);

  [[nodiscard]] void* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

}  // namespace magicshot
