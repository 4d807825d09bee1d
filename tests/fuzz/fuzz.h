#pragma once

#include <stdlib.h>

#include "agenttrace/common/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) g_assert_true(condition)
