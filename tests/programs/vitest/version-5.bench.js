// Benchmarks with each kind of result that Vitest writes since its version 5. STEPS sets the work of "sum".
import { describe, test } from "vitest";

const short = { time: 5, iterations: 5, warmupTime: 1, warmupIterations: 1 };
let kept = 0;
const addUp = (steps) => {
  for (let step = 0; step < steps; step++) kept = (kept * 31 + step) % 1009;
};

test("sum", ({ bench }) => bench("plain", () => addUp(Number(process.env.STEPS ?? 1000))).run(short));
describe("text", () => {
  test("both", ({ bench }) => bench.compare(bench("few", () => addUp(100)), bench("many", () => addUp(200)), short));
  test.skip("left out", () => {});
  if (process.env.BROKEN) test("throws", ({ bench }) => bench("plain", () => { throw new Error("no luck"); }).run(short));
});
