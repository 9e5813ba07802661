/* `ructrun --agent`: ructrun's hands on one host of a job that has several.
 *
 * It places and starts that host's ranks, relays their tracker connections and their output, and
 * reports their ends. It decides nothing but this: without ructrun, the ranks are killed.
 */
#pragma once

/* Gives the exit status. Its stderr reaches the user only if it never reaches ructrun. */
int ruct_agent_run(void);
