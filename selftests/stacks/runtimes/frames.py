# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Calls getppid from many kinds of stack, and prints "CALLS FRAMES" for each, from traceback.

With the argument "twice", it then waits for its input to end, and does it all again.
"""
import _json
import _thread
import os
import sys
import traceback

expected = {}


def probe():
    stack, _ = traceback.extract_stack(), os.getppid()
    text = "<".join(f"{frame.name}@{frame.filename}:{frame.lineno}" for frame in reversed(stack))
    expected[text] = expected.get(text, 0) + 1


def two_lines():
    probe()
    for _ in range(2):
        probe(
        )


def generate():
    probe()
    yield
    probe()


def delegate():
    yield from generate()


async def inner_coroutine():
    probe()


async def outer_coroutine():
    await inner_coroutine()


def run_coroutine():
    try:
        outer_coroutine().send(None)
    except StopIteration:
        pass


class Instance:
    """From 3.13, the later calls of the class are specialized, and run above a shim frame."""

    def __init__(self, index):
        if index == 99:
            probe()


def object_hook(members):
    probe()


def call_extension():
    class Context:
        strict = True
        array_hook = object_pairs_hook = parse_float = parse_int = parse_constant = None

    context = Context()
    context.object_hook = object_hook
    _json.make_scanner(context)("{}", 0)


def run_thread(lock):
    delegate().send(None)
    lock.release()


def größe():
    函数()


def 函数():
    probe()


def run_generated_code():
    """Each code object takes the address of the one before."""
    for index in range(4):
        exec(compile("probe()", f"module{index}.py", "exec"))
        exec(compile("\n" * index + "probe()", "lines.py", "exec"))
        exec(compile(f"def function{index}(): probe()\nfunction{index}()", "names.py", "exec"),
             {"probe": probe})
    exec(compile("x = 1\n" * 300 + "\n" * 5000 + "probe()", "long.py", "exec"))


def run_all():
    two_lines()
    list(delegate())
    run_coroutine()
    for index in range(100):
        Instance(index)
    call_extension()
    for _ in range(2):
        lock = _thread.allocate_lock()
        lock.acquire()
        _thread.start_new_thread(run_thread, (lock,))
        lock.acquire()
    größe()
    run_generated_code()


for round_index in range(2 if "twice" in sys.argv else 1):
    if round_index:
        print("waiting", file=sys.stderr, flush=True)
        sys.stdin.read()
    run_all()
for text, calls in expected.items():
    print(calls, text)
