// Passes a file through a shell command.
#pragma once

#include <memory>
#include <string>

#include "framework/reader/byte_stream.h"

namespace plc {

// The stdout of `command`, run with the bytes of OpenFile(path) on its stdin. If the command fails,
// the stream ends in an Error that quotes its stderr. Destroying the stream kills the command and
// all that it has started. The host gets no SIGPIPE and needs no signal handler.
std::unique_ptr<ByteStream> OpenThroughCommand(const std::string& path, const std::string& command,
                                               const Cancellation& cancellation);

}  // namespace plc
