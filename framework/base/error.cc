#include "framework/base/error.h"

#include <new>

namespace plc {

void AppendText(std::string& text, const Shape& shape) {
  text += '[';
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis > 0) text += ", ";
    text += shape[axis] < 0 ? "?" : StrCat(shape[axis]);
  }
  text += ']';
}

void RethrowAt(const ErrorSite& site) {
  const std::string prefix = site.op + (site.source.empty() ? "" : " (" + site.source + ")") + ": ";
  try {
    throw;
  } catch (const Error& error) {
    if (site.op.empty() || !error.site().op.empty()) throw;
    ErrorSite merged = site;
    if (!error.site().variable.empty()) merged.variable = error.site().variable;
    throw Error(error.code(), prefix + error.what(), merged);
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::kOutOfMemory, (site.op.empty() ? "" : prefix) + "out of memory", site);
  }
}

}  // namespace plc
