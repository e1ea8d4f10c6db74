// Cuts long timers by skipping time: when the program has nothing else to wait for, the first of
// them fires. So a timeout still comes after the work that it guards.
"use strict";
const fs = require("node:fs");
const { note, timers } = require("./preload.cjs");

const SLICE_MS = Math.min(100, timers.longestMs);
// After this many times the longest sleep, a server or a short timer no longer holds the rest back.
const PATIENCE = 10;
// An interval that went on firing early would keep its program from ever going idle.
const EARLY_TICKS = 3;

const pending = new Set();
const realNow = Date.now;
let skippedMs = 0;
let ticker = null;
let lastFired = 0;

function isAnotherProcessRunning() {
  try {
    return fs
      .readdirSync("/proc")
      .filter((name) => Number(name) > 0 && Number(name) !== process.pid)
      .some((pid) => /\) [RDt] [^)]*$/.test(fs.readFileSync(`/proc/${pid}/stat`, "latin1")));
  } catch (error) {
    return error.code === "ENOENT" || error.code === "ESRCH"; // one has just ended
  }
}

function hasOtherWork(held, waitedMs) {
  const active = process.getActiveResourcesInfo().filter((kind) => !/^(Pipe|TTY)Wrap/.test(kind));
  if (waitedMs < PATIENCE * timers.longestMs) return active.length > held;
  return active.some((kind) => kind !== "Timeout" && kind !== "TCPServerWrap");
}

function fire(sleep, now) {
  note(`sleep/${sleep.delay / 1000}`);
  skippedMs = Math.max(skippedMs, sleep.due - now);
  Date.now = () => realNow() + Math.round(skippedMs);
  lastFired = now;
  sleep.ticks += 1;
  sleep.due += sleep.delay;
  if (!sleep.timer._repeat) timers.clearTimeout(sleep.timer);
  sleep.callback.apply(sleep.timer, sleep.args);
}

function tick() {
  for (const sleep of pending) if (sleep.timer._destroyed) pending.delete(sleep);
  if (pending.size === 0) {
    timers.clearInterval(ticker);
    ticker = null;
  }
  // A timer that would not keep the program alive is housekeeping, and is left alone.
  const held = [...pending].filter((sleep) => sleep.timer.hasRef());
  const waiting = held.filter((sleep) => sleep.ticks < EARLY_TICKS);
  if (waiting.length === 0) return;
  const first = waiting.reduce((one, other) => (other.due < one.due ? other : one));
  const now = performance.now();
  const waitedMs = now - Math.max(first.start, lastFired);
  if (waitedMs + SLICE_MS / 2 < timers.longestMs || hasOtherWork(held.length, waitedMs)) return;
  if (!isAnotherProcessRunning()) fire(first, now);
}

exports.watch = function (timer, delay, callback, args) {
  const start = performance.now();
  pending.add({ timer, delay, callback, args, start, due: start + skippedMs + delay, ticks: 0 });
  ticker ??= timers.setInterval(tick, SLICE_MS).unref();
};
