// Benchmarks with each kind of result that Vitest writes before its version 5. STEPS sets the work of "sum".
import { bench, describe } from "vitest";

const short = { time: 5, iterations: 5, warmupTime: 1, warmupIterations: 1 };
let kept = 0;
const addUp = (steps) => {
  for (let step = 0; step < steps; step++) kept = (kept * 31 + step) % 1009;
};

bench("sum", () => addUp(Number(process.env.STEPS ?? 1000)), short);
describe("numbers", () => bench("both", () => addUp(100), short));
describe("text", () => {
  bench("both", () => addUp(200), short);
  bench.skip("left out", () => {}, short);
  if (process.env.BROKEN) bench("throws", () => { throw new Error("no luck"); }, short);
});
