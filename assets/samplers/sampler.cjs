// benchgate's sampler for Node, which NODE_OPTIONS has each thread load as it starts.
//
// It runs V8's own profiler, and appends lines to PID.samples: the seconds, and then the name, line and file of each
// frame from the outermost on.
"use strict";

const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");

const INTERVAL_MICROSECONDS = 500;
const folder = process.env.BENCHGATE_SAMPLES;
const ownFile = (ending) => path.join(folder, `${process.pid}.${ending}`);

/** The seconds for which this thread has run, and for which it was queued. */
function threadTimes() {
  const [running, queued] = fs.readFileSync("/proc/thread-self/schedstat", "utf8").split(" ");
  return { running: running / 1e9, queued: queued / 1e9 };
}

function textOf({ functionName, lineNumber, url }) {
  const file = url.startsWith("file://") ? fileURLToPath(url) : url;
  const isTopLevel = lineNumber === 0 && file !== "";
  const name = functionName || (isTopLevel ? "(top level)" : "(anonymous)");
  const fields = [name, String(lineNumber + 1), file.replace(/^node:.*/, "<$&>")];
  return fields.map((field) => "\t" + field.replace(/[\t\n]/g, " ")).join("");
}

/** Each stack, with the number of its samples and their seconds on the clock. */
function stacksOf({ nodes, samples, timeDeltas }) {
  const stacks = new Map(nodes.map((node) => [node.id, { node, text: "", count: 0, seconds: 0 }]));
  for (const { node, text } of stacks.values()) {
    for (const child of (node.children || []).map((id) => stacks.get(id))) {
      const { url, functionName } = child.node.callFrame;
      child.text = url.endsWith(path.basename(__filename)) ? text : text + textOf(child.node.callFrame);
      child.isNative = url === "" && !functionName.startsWith("(");
    }
  }
  samples.forEach((id, index) => {
    stacks.get(id).count += 1;
    stacks.get(id).seconds += Math.max(timeDeltas[index], 0) / 1e6;
  });
  return [...stacks.values()].filter(({ node, count }) => count > 0 && node.callFrame.functionName !== "(idle)");
}

/** V8 samples by the clock. So the time in which the thread was blocked is taken from the native calls, where it waits. */
function linesOf(stacks, running, queued) {
  const sum = (some, figure) => some.reduce((total, stack) => total + figure(stack), 0);
  const blocked = Math.max(sum(stacks, (stack) => stack.seconds) - running - queued, 0);
  const native = sum(stacks, (stack) => (stack.isNative ? stack.seconds : 0));
  const shareOfWork = native > blocked ? 1 - blocked / native : 0;

  const weightOf = (stack) => stack.count * (stack.isNative ? shareOfWork : 1);
  const whole = running + Math.max(blocked - native, 0);
  const secondsOfSample = whole / (sum(stacks, weightOf) || 1);
  return stacks.map((stack) => `${(weightOf(stack) * secondsOfSample).toFixed(7)}${stack.text}\n`);
}

/** Starts to sample, and gives the function that ends it. A session in the same thread answers at once. */
function start() {
  const session = new (require("inspector").Session)();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.setSamplingInterval", { interval: INTERVAL_MICROSECONDS });
  session.post("Profiler.start");
  const began = process.hrtime();
  const before = threadTimes();

  return () => {
    const after = threadTimes();
    const [seconds, nanoseconds] = process.hrtime(began);
    session.post("Profiler.stop", (error, answer) => {
      if (error) return;
      const stacks = stacksOf(withoutItsStart(answer.profile, seconds * 1e6 + nanoseconds / 1e3));
      const lines = linesOf(stacks, after.running - before.running, after.queued - before.queued);
      fs.appendFileSync(ownFile("samples"), lines.join(""));
    });
    session.disconnect();
  };
}

/** A profile begins with the time that the profiler took to start. */
function withoutItsStart(profile, microseconds) {
  const excess = profile.endTime - profile.startTime - microseconds;
  profile.timeDeltas[0] -= excess;
  return profile;
}

/** Whatever goes wrong with sampling must not end the program. */
function harmless(work) {
  return () => {
    try {
      work();
    } catch (error) {}
  };
}

/** Sleeps at no cost, and samples only while benchgate's request is there. */
function serve() {
  let stop;
  const follow = () => {
    const isRequested = fs.existsSync(path.join(folder, "request"));
    if (isRequested && !stop) {
      stop = start();
      fs.writeFileSync(ownFile("awake"), "");
    } else if (!isRequested && stop) {
      stop();
      stop = undefined;
      fs.unlinkSync(ownFile("awake"));
    }
  };
  fs.watch(folder, { persistent: false }, harmless(follow)).on("error", () => {});
  fs.writeFileSync(ownFile("dormant"), "");
}

harmless(() => {
  if (!("BENCHGATE_SAMPLES_ON_REQUEST" in process.env)) {
    const stop = harmless(start());
    const emit = process.emit;
    // The program's own listeners to the exit are work too.
    process.emit = function (event) {
      try {
        return emit.apply(this, arguments);
      } finally {
        if (event === "exit") stop();
      }
    };
  } else if (require("worker_threads").isMainThread) {
    serve();
  }
})();
