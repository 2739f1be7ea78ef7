// Marks the symbols that libpaddle_lite_core.so exports.
#pragma once

#define PLC_API __attribute__((visibility("default")))
