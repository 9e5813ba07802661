/* Recognises a job that was started in PyTorch's way: each process has RANK and WORLD_SIZE, and
 * MASTER_ADDR and MASTER_PORT say where they meet. torchrun does that, and so do Kubeflow,
 * DeepSpeed and many job scripts. Nothing here records a message.
 */
#pragma once

#include "tracker/protocol.h"

#include <stdbool.h>

/* True if RANK is set and WORLD_SIZE is not a number below 2. Either alone may mean anything. */
bool ruct_torch_job_is_announced(void);

/* True if torchrun started this process, with no other launcher in between. Its variables then
 * count, and those of a launcher that started torchrun itself do not. */
bool ruct_torch_job_is_innermost(void);
