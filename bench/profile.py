"""Where Treadle's time goes, by kernel, from PyTorch's trace of the CUDA driver."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import profiler

MOST_LINES = 40


def device_events(work: Callable[[], object]) -> list[dict[str, Any]]:
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as trace:
        work()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        trace.export_chrome_trace(str(path))
        events = json.loads(path.read_text())["traceEvents"]
    return sorted((e for e in events if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")), key=lambda e: e["ts"])


def label(event: dict[str, Any]) -> str:
    if "grid" not in (details := event["args"]):
        return str(event["name"])
    shape = f"{details['grid'][0]} x {details['block'][0]}"
    return f"{event['name'][:70]}, {shape}, {details['registers per thread']} registers, {details['shared memory']} B"


def profile_of(work: Callable[[], object]) -> list[str]:
    """Where launches overlap, each is charged from the end of the one before."""
    events = device_events(work)
    if not events:
        return []
    charges: dict[str, list[float]] = defaultdict(list)
    busy_until = events[0]["ts"]
    for event in events:
        end = max(event["ts"] + event["dur"], busy_until)
        charges[label(event)].append(end - max(event["ts"], busy_until))
        busy_until = end
    busy = sum(map(sum, charges.values()))
    ranked = sorted(charges.items(), key=lambda item: -sum(item[1]))[:MOST_LINES]
    return [
        f"busy for {busy / (busy_until - events[0]['ts']):.0%} of the trace, with {len(events)} launches",
        *(f"{sum(t) / busy:6.1%} {len(t):6} x {sum(t) / len(t):9.2f} us  {name}" for name, t in ranked),
    ]
