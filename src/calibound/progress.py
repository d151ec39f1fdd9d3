"""Progress as plain lines, which read well in a log and among those of other jobs."""

import sys
import time

SECONDS_BETWEEN_LINES = 30


def say(message: str) -> None:
    """Write a line to standard error."""
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """Word a length of time, no more exactly than an estimate deserves."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Progress:
    """Reports on `total` things: after the first piece of work, now and then, and at the end."""

    def __init__(self, label: str, total: int, unit: str = "images") -> None:
        self.label, self.total, self.unit = label, total, unit
        self.done = self.worked = 0
        self.started = self.due = time.monotonic()

    def advance(self, count: int, *, reused: bool = False) -> None:
        """Count things. Those that an earlier run finished do not enter the rate."""
        self.done += count
        self.worked += 0 if reused else count
        now = time.monotonic()
        if self.done < self.total and (reused or now < self.due):
            return
        self.due = now + SECONDS_BETWEEN_LINES
        parts = [f"{self.done:,} of {self.total:,} {self.unit}"]
        if self.worked < self.done:
            parts.append(f"{self.done - self.worked:,} from an earlier run")
        if self.worked:
            rate = self.worked / max(now - self.started, 1e-6)
            parts.append(f"{rate:,.{int(rate < 100)}f} a second")
            if self.done < self.total:
                parts.append(f"{duration((self.total - self.done) / rate)} left")
        say(f"{self.label}: {', '.join(parts)}")
