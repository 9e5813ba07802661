/* `ructrun --agent`: the daemon that ructrun starts on each host of a job that has several.
 *
 * It places and starts that host's ranks, relays their tracker connections and their output, and
 * reports their exits (link.h). ructrun makes every decision except one: if the agent loses
 * ructrun, it kills its ranks.
 */
#pragma once

/* `arguments` are those after --agent. Returns the exit status. The user sees its stderr only if it
 * fails to connect to ructrun. */
int ruct_agent_run(char *const *arguments);
