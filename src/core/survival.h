/* Listens for deaths, and has the operations that some news has doomed abandoned
 * (bootstrap/deaths.h). In a job that cannot survive a death, it does nothing until a communicator
 * is revoked. */
#pragma once

void ruct_survival_start(void);
void ruct_survival_stop(void);
