// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Runs after the page's own script: uses the page, and logs what it shows.

/** @param {string} selector @returns {string} */
const getTexts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent).join("|");
/** @param {string} selector @param {string} text */
const click = (selector, text) => [...document.querySelectorAll(selector)].find((element) => element.textContent === text).click();

console.log(`probe cards ${getTexts("h3")}`);
console.log(`probe frames ${getTexts("#tally-0 .flame button")}`);
click("#tally-0 .flame button", "db");
console.log(`probe zoomed ${getTexts("#tally-0 .flame button")}`);
click("#tally-0 th button", "MAX");
console.log(`probe sorted ${getTexts("#tally-0 .card:last-child td:first-child")}`);
console.log(`probe marks gap=${document.querySelectorAll("#tally-0 svg .gap").length} heat=${document.querySelectorAll("#tally-0 .heat").length}`);
console.log(`probe injected=${document.querySelectorAll("img").length} overflow=${document.documentElement.scrollWidth > innerWidth}`);
console.log(`probe background ${getComputedStyle(document.body).backgroundColor}`);
