// Loads the optional libraries that are installed beside this one.
#pragma once

#include <string_view>

namespace plc {

// The address of `symbol` in the library `file`; null if there is no such file. A file that is
// there but cannot be loaded is an Error. The library stays loaded until the process ends.
void* FindBesideCore(std::string_view file, const char* symbol);

}  // namespace plc
