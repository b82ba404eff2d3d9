# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""bundle.py DIRECTORY: copies this interpreter, and the modules that frames.py needs, for a guest."""
import os
import py_compile
import shutil
import subprocess
import sys

here, target = os.path.dirname(os.path.abspath(__file__)), sys.argv[1]
library = os.path.dirname(os.path.realpath(os.__file__))
list_modules = (f"import os, sys; exec(open({here + '/frames.py'!r}).read());"
                "print(*(getattr(m, '__file__', '') for m in sys.modules.values()), sep='\\n')")
loaded = subprocess.check_output([sys.executable, "-BISX", "utf8", "-c", list_modules], text=True)

shutil.rmtree(target, ignore_errors=True)
os.makedirs(f"{target}/bin")
subprocess.check_call(["strip", "--strip-debug", "-o", f"{target}/bin/python", sys.executable])
for path in {os.path.realpath(line) for line in loaded.splitlines()} | {f"{library}/os.py"}:
    if path.startswith(library) and os.path.isfile(path):
        copy = f"{target}/lib/{os.path.basename(library)}{path.removeprefix(library)}"
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        shutil.copy2(path, copy)
        if copy.endswith(".py"):
            py_compile.compile(copy)
