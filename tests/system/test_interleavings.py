"""The shared-memory protocols, in every order that a few ranks can take: see tests/interleavings.

The library's own files are compiled with smaller sizes, so that short vectors have several chunks
and three ranks make a tree of two levels and stripe their payloads. A few records fill a ring.
"""

import shutil

import pytest
from conftest import ROOT

TEAM_H, TEAM_C = "shm/team.h", "shm/team.c"
RING, POOL, CHANNEL_H, CHANNEL_C = "shm/ring.h", "shm/pool.c", "shm/channel.h", "shm/channel.c"
SHUTTLE = "shm/shuttle.h"
TREE = "coll/allreduce/shm_tree.c"
SLICES = "coll/allreduce/shm_slices.c"
ALGORITHMS = [
    TREE,
    "coll/allreduce/shm_direct.c",
    SLICES,
    "coll/bcast/shm.c",
]

SHRINK = [
    ("base/compiler.h", "RUCT_KIB ((size_t)1 << 10)", "RUCT_KIB ((size_t)16)"),
    ("shm/arena.h", "RUCT_SHM_CONTEXTS 16384", "RUCT_SHM_CONTEXTS 5"),
    ("shm/arena.h", "RUCT_SHM_PAIR_CONTEXTS 16", "RUCT_SHM_PAIR_CONTEXTS 3"),
    ("shm/arena.h", "RUCT_SHM_STRIPED_CLASS 12", "RUCT_SHM_STRIPED_CLASS 6"),
    (SLICES, "STRIPED_RANKS_MIN 33", "STRIPED_RANKS_MIN 3"),
    ("shm/arena.h", "RUCT_SHM_KEPT_ROWS 4", "RUCT_SHM_KEPT_ROWS 0"),
    ("coll/allreduce/butterfly.h", "RADIX = 8", "RADIX = 2"),
    (RING, "RUCT_RING_LAP 128U", "RUCT_RING_LAP 8U"),
    ("shm/pool.h", "RUCT_POOL_BUFFERS 128U", "RUCT_POOL_BUFFERS 2U"),
    ("shm/pool.h", "RUCT_POOL_SHUTTLES 63U", "RUCT_POOL_SHUTTLES 1U"),
    (SHUTTLE, "READS_PER_ISSUE 8", "READS_PER_ISSUE 1"),
    ("shm/pool.h", "RUCT_POOL_CLAIMS 16384U", "RUCT_POOL_CLAIMS 2U"),
    (CHANNEL_H, "RUCT_CHANNELS_POLLED 16", "RUCT_CHANNELS_POLLED 1"),
    (CHANNEL_C, "POLLS_PER_REVIEW 4096", "POLLS_PER_REVIEW 1"),
    # Every copy is shown to the explorer.
    ("base/copy.h", "size >= 8 && size <= 16", "false"),
    ("base/copy.h", "size > 2 * RUCT_KIB", "size > 0"),
]


def weakened(file, text):
    return file, text, text.replace("_release", "_relaxed").replace("_acquire", "_relaxed")


# Each fault, and the scenario that must find it.
COLLECTIVE_FAULTS = {
    "weak-flag": ("steps", weakened(TEAM_H, "step, memory_order_release);\n\n")),
    "weak-load": ("steps", weakened(TEAM_H, "&slot->step, memory_order_acquire")),
    "one-buffer": (
        "steps",
        (TEAM_C, "&shm->staging[(shm->step + 1) & 1];\n    shm", "shm->staging;\n    shm"),
    ),
    "no-wait-for-all": (
        "steps",
        ("coll/engine/shm_pipeline.h", "step == task->state.pipeline.count &&", ""),
    ),
    "one-pair-buffer": ("swaps", (TEAM_H, "by_parity[shm->swaps & 1]", "by_parity[0]")),
    "weak-partial": ("tree", weakened(TREE, "shm->flags, memory_order_release")),
    "stale-partial": ("tree", (TREE, "level == 0 ? READY : 0", "READY")),
    "early-reply": ("replies", (SLICES, "chunk_at(task, k - 2)", "chunk_at(task, k - 1)")),
    "lone-widening": (
        "widening",
        ("coll/engine/widening.h", "shm->flags & RUCT_WIDEN_FLAG", "task->steps.wants_widening"),
    ),
    "swept-wide": ("widening", (TEAM_C, "last_wide_step) < 2", "last_wide_step) < 0")),
    "no-stripe-gap": ("stripes", (SLICES, "STRIPE * task->state.slices.gap", "STRIPE * 0")),
    "stale-proposal": ("proposals", ("shm/proposal.h", "shm->step << 1 | 1", "1")),
    "weak-done": (
        "buffer-taken-back",
        weakened(TEAM_H, "done, shm->step, memory_order_release"),
    ),
    "unread-buffer": ("buffer-taken-back", (TEAM_C, "busy && all_have_read(shm)", "busy")),
    "freed-buffer": ("buffer-of-a-freed-team", (TEAM_C, "(shm) && all_have_read(shm)", "(shm)")),
    "stale-location": (
        "growth",
        (TEAM_H, "== RUCT_SHM_IN_STAGING)", "== RUCT_SHM_IN_STAGING && slot->location == 0)"),
    ),
    "outgrown-buffer": (
        "growth",
        (TEAM_C, "ruct_staging_free(buffer);", "ruct_staging_free(&shm->staging[shm->step & 1]);"),
    ),
    "swept-unread": ("sweeps", (TEAM_C, "    reclaim(shm);", "    release_staging(shm);")),
    "swept-destroyed": ("sweeps", (TEAM_C, "? is_unreferenced(shm->own)", "? true")),
    "trimmed-in-use": ("dead-reader", ("shm/staging.c", ".taken & bit_of(i)", ".taken & 0")),
    "weak-unreference": ("reuse", weakened(TEAM_C, "references, 1, memory_order_release")),
    "held-control": ("reuse", (TEAM_C, "control == NULL || is_", "true || is_")),
    "stale-control": ("reuse", (TEAM_C, "memset(control, 0, sizeof *control);", "")),
    "no-notify": ("doorbell", (TEAM_H, "    ruct_shm_team_notify(shm);\n", "")),
}

CHANNEL_FAULTS = {
    "weak-header": ("laps", weakened(RING, "word, memory_order_release")),
    "weak-tail": ("buffers", weakened(RING, "reader->tail, memory_order_release")),
    "stale-payload": ("laps", (RING, "writer->stale_for = RUCT_RING_LAP;", "")),
    "stale-header": ("short-laps", (RING, "1 + position / RUCT_RING_LAP % 2", "1")),
    "overrun": ("laps", (RING, "end - writer->tail < limit", "end - writer->tail <= limit")),
    "wide-ack": (
        "crossing",
        (CHANNEL_H, "length, channel->in.tail}", "length, channel->in.tail + 1}"),
    ),
    "early-return": ("two-readers", (POOL, "writer->tail - 1 <", "writer->tail - 2 <")),
    "kept-shuttle": ("shuttles", (SHUTTLE, "[--shuttles->count]", "[shuttles->count - 1]")),
    "lost-mail": ("two-writers", (CHANNEL_C, "atomic_fetch_or_explicit", "atomic_store_explicit")),
    "no-reminder": (
        "polling-stops",
        (CHANNEL_C, "count];\n            remind_if_unread(channel);", "count];"),
    ),
    "no-last-look": ("sleeping-reader", (CHANNEL_C, "return !unread;", "return true;")),
    "no-wake-for-room": ("sleeping-writer", (CHANNEL_H, "ruct_channel_wake_writer(channel);", "")),
    # This one does harm only if the writer dies.
    "no-sweep": (
        "dying-writer",
        (CHANNEL_C, "unread |= remind_if_unread(host.by_rank[rank]);", ""),
    ),
}

CONTROL = "rma/control.h"
IS_EXCLUSIVE = "return ticket.hold == RUCT_HOLD_EXCLUSIVE"
LOCK_FAULTS = {
    "weak-grant": ("readers", weakened(CONTROL, "releases, memory_order_acquire")),
    "writer-among-readers": ("readers", (CONTROL, IS_EXCLUSIVE, "return false")),
    "lone-reader": ("sharing", (CONTROL, IS_EXCLUSIVE, "return true")),
    "unmarked-sleeper": ("sleeping", (CONTROL, "waiters, ruct_rma_lock_bit(rank))", "waiters, 0)")),
    "open-gate": ("passing", (CONTROL, " && ruct_control_try_close(control)", "")),
    "weak-guard": ("guard", weakened(CONTROL, "guard, 0, memory_order_release")),
}
FAULTS = {"collectives": COLLECTIVE_FAULTS, "channels": CHANNEL_FAULTS, "locks": LOCK_FAULTS}


def edit(folder, file, old, new):
    path = folder / file
    text = path.read_text()
    assert old in text, f"{file} has changed, and no longer holds {old!r}"
    path.write_text(text.replace(old, new))


@pytest.fixture
def explore(run, sanitizers, tmp_path):
    if sanitizers:
        pytest.skip("it builds its own program, which is the same for every tree")

    def build_and_run(subject, *arguments, fault=None):
        source = shutil.copytree(ROOT / "src", tmp_path / "src")
        for change in SHRINK + ([fault] if fault else []):
            edit(source, *change)
        harness = ROOT / "tests/interleavings"
        files = [harness / f"{name}.c" for name in ("explorer", "world", subject)]
        files += [source / name for name in ALGORITHMS if subject == "collectives"]
        # Whatever else these files call is on paths that no scenario takes.
        link = ["-no-pie", "-Wl,--unresolved-symbols=ignore-in-object-files"]
        flags = ["-std=c11", "-D_GNU_SOURCE", "-I", source, "-I", ROOT, "-U_FORTIFY_SOURCE"]
        flags.append("-O0" if fault else "-O1")
        program = tmp_path / "explore"
        built = run(
            ["cc", *flags, "-include", harness / "explorer.h", *files, *link, "-o", program]
        )
        assert built.returncode == 0, built.stderr
        return run([program, *arguments])

    return build_and_run


@pytest.mark.parametrize("subject", FAULTS)
def test_no_order_gives_a_race_a_deadlock_or_a_wrong_result(explore, subject):
    done = explore(subject)
    print(done.stdout)
    explored = {line.partition(",")[0] for line in done.stdout.splitlines()}
    assert done.returncode == 0
    assert explored >= {scenario for scenario, _ in FAULTS[subject].values()}


@pytest.mark.parametrize(("subject", "name"), [(s, name) for s in FAULTS for name in FAULTS[s]])
def test_a_planted_fault_is_found(explore, subject, name):
    scenario, fault = FAULTS[subject][name]
    done = explore(subject, scenario, fault=fault)
    print(done.stdout)
    assert done.returncode == 1 and done.stdout.startswith(f"{scenario}: a "), done.stdout
