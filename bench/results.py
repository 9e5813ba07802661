"""The times of one comparison, as a table and as a plot."""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

OURS = "ructmpi"
FLOOR = "floor"  # The same work, done by threads of one process.


@dataclass
class Results:
    title: str
    sizes: list[int]
    microseconds: dict[str, list[float]]

    def best_peer(self) -> list[float]:
        peers = [times for name, times in self.microseconds.items() if name not in (OURS, FLOOR)]
        return [min(times) for times in zip(*peers, strict=True)]

    def speedups(self, name: str = OURS) -> list[float]:
        return [
            best / own for best, own in zip(self.best_peer(), self.microseconds[name], strict=True)
        ]

    def table(self) -> str:
        speedups = self.speedups()
        names = " ".join(f"{name:>11}" for name in self.microseconds)
        rows = [f"{'bytes':>10} {names}    speed-up   (microseconds)"]
        for i, size in enumerate(self.sizes):
            times = " ".join(f"{times[i]:11.3f}" for times in self.microseconds.values())
            rows.append(f"{size:10} {times} {speedups[i]:10.2f}x")
        mean, least = geometric_mean(speedups), min(speedups)
        rows.append(f"{self.title}: {mean:.2f}x the best peer (geometric mean), least {least:.2f}x")
        return "\n".join(rows)

    def plot(self, path: Path) -> None:
        """Each library's speed beside the best peer's. Only this needs matplotlib."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 3.6), layout="constrained")
        axes = figure.subplots()
        labels = [size_label(size) for size in self.sizes]
        styles = {OURS: "k-o", FLOOR: "k:"}
        for name in self.microseconds:
            width = 2.5 if name == OURS else 1.2
            axes.plot(labels, self.speedups(name), styles.get(name, ".-"), lw=width, label=name)
        axes.set(title=self.title, ylabel="speed (best peer at each size = 1)", ylim=(0, None))
        axes.grid(alpha=0.3)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.savefig(path, dpi=100)


def size_label(size: int) -> str:
    for unit, shift in (("MiB", 20), ("KiB", 10)):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} B"
