// Where in the user's program a node comes from.
#pragma once

#include <memory>
#include <utility>

#include "paddle_lite_core/error.h"

namespace plc {

// One op becomes many nodes, which share its ErrorSite through this.
class Site {
 public:
  Site() = default;
  Site(ErrorSite site) : site_(std::make_shared<const ErrorSite>(std::move(site))) {}

  operator const ErrorSite&() const {
    static const ErrorSite kNowhere;
    return site_ ? *site_ : kNowhere;
  }
  const ErrorSite* operator->() const { return &static_cast<const ErrorSite&>(*this); }

 private:
  std::shared_ptr<const ErrorSite> site_;
};

}  // namespace plc
