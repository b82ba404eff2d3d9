// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Calls access 30,000 times from one function and 200 from another, which is never optimized.
const { accessSync } = require("node:fs");

function callOften() {
  for (let i = 0; i < 30000; i++) accessSync("/");
}

function callSeldom() {
  for (let i = 0; i < 200; i++) accessSync("/");
}

callOften();
callSeldom();
