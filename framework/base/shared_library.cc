#include "framework/base/shared_library.h"

#include <dlfcn.h>

#include <filesystem>

#include "framework/base/error.h"

namespace plc {

void* FindBesideCore(std::string_view file, const char* symbol) {
  Dl_info core{};
  if (dladdr(reinterpret_cast<void*>(&FindBesideCore), &core) == 0) return nullptr;
  const std::filesystem::path path = std::filesystem::path(core.dli_fname).replace_filename(file);
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return nullptr;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address == nullptr) Fail(ErrorCode::kIo, "cannot load ", path.string(), ": ", dlerror());
  return address;
}

}  // namespace plc
