/* The settings that UCX is given wherever the user has set no variable.
 *
 * UCX reads several of them as it loads, and only from the environment. setenv could free that
 * under another thread's getenv, so a longer copy stands in for it from apply to withdraw. A
 * child that another thread starts in those milliseconds inherits the defaults.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

RUCT_MUST_USE ruct_error ruct_ucx_defaults_apply(bool with_cuda);
void ruct_ucx_defaults_withdraw(void);
