# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""deep_calls.py CALLS: prints the nanoseconds of a getppid below 16 different Python frames."""
import os
import sys
import time

BATCH_SIZE = 1000


def time_calls(call_count: int) -> float:
    """Returns the time per call in the fastest batch."""
    best_ns = float("inf")
    for _ in range(call_count // BATCH_SIZE):
        start_ns = time.perf_counter_ns()
        for _ in range(BATCH_SIZE):
            os.getppid()
        best_ns = min(best_ns, time.perf_counter_ns() - start_ns)
    return best_ns / BATCH_SIZE


# With time_calls() and the module, these make 16.
def level1(call_count: int) -> float: return time_calls(call_count)
def level2(call_count: int) -> float: return level1(call_count)
def level3(call_count: int) -> float: return level2(call_count)
def level4(call_count: int) -> float: return level3(call_count)
def level5(call_count: int) -> float: return level4(call_count)
def level6(call_count: int) -> float: return level5(call_count)
def level7(call_count: int) -> float: return level6(call_count)
def level8(call_count: int) -> float: return level7(call_count)
def level9(call_count: int) -> float: return level8(call_count)
def level10(call_count: int) -> float: return level9(call_count)
def level11(call_count: int) -> float: return level10(call_count)
def level12(call_count: int) -> float: return level11(call_count)
def level13(call_count: int) -> float: return level12(call_count)
def level14(call_count: int) -> float: return level13(call_count)


print(round(level14(int(sys.argv[1]))))
