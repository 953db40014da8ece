"""Prints graphreg's speed against the fastest peer, from the latest saved timing of each."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

RUNS = Path(__file__).parent / "runs"


def saved_timings():
    """{workload: {contender: its extra_info and "seconds"}}. Later runs replace earlier ones."""
    runs = [json.loads(path.read_text()) for path in RUNS.glob("*/*.json")]
    timings = defaultdict(dict)
    for run in sorted(runs, key=lambda run: run["datetime"]):
        for timing in run["benchmarks"]:
            info = timing["extra_info"] | {"seconds": timing["stats"]["min"]}
            timings[timing["group"]][info["contender"]] = info
    return timings


def is_ours(contender):
    return contender.startswith("graphreg")


def fastest_peer(contenders):
    """The fastest that finished; failing that, the one that was stopped first. None if no peers."""
    peers = [
        info for name, info in contenders.items() if not is_ours(name) and "failed" not in info
    ]
    return min(peers, key=lambda info: ("stopped" in info, info["seconds"]), default=None)


def verdict(met, wanted):
    return f"  ({wanted}: {'met' if met else 'MISSED'})"


def report(timings, workloads):
    lines, speedups = [], []
    for workload in sorted(set(workloads) & set(timings)):
        peer = fastest_peer(timings[workload])
        for name, ours in timings[workload].items():
            if not is_ours(name):
                continue
            line = f"{workload:<34} {name:<20} {ours['seconds']:9.4f} s"
            if peer:
                speedups.append(peer["seconds"] / ours["seconds"])
                bound = ">" if "stopped" in peer else ""
                line += f"  {bound}{speedups[-1]:.2f}x {peer['contender']}, {peer['seconds']:.4g} s"
                if peer.get("error", 0) > 1e-4:
                    line += f", off by {peer['error']:.1g}"
                if "target" in ours:
                    line += verdict(speedups[-1] >= ours["target"], f"target {ours['target']}x")
            if "relative_to" in ours:
                other_workload, other_name = ours["relative_to"]
                if other := timings.get(other_workload, {}).get(other_name):
                    cost = ours["seconds"] / other["seconds"]
                    line += f"  costs {cost:.2f}x {other_workload} / {other_name}"
                    if "at_most" in ours:
                        line += verdict(cost <= ours["at_most"], f"at most {ours['at_most']:.3g}x")
            lines.append(line + "  " + ours["note"] if "note" in ours else line)
    if len(speedups) > 1:
        lines.append(f"geometric mean against the fastest peer: {geometric_mean(speedups):.2f}x")
    return lines


if __name__ == "__main__":
    saved = saved_timings()
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    print("\n".join(report(saved, [name for name in saved if re.search(pattern, name)])))
