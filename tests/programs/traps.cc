// What Google Benchmark prints beside plain rows.
#include <benchmark/benchmark.h>

#include <cmath>

static void manual(benchmark::State &state) {
    for (auto _ : state) state.SetIterationTime(0.002);
    state.counters["lost"] = NAN;
    state.counters["far"] = -INFINITY;
    state.SetBytesProcessed(state.iterations());
}

static void failing(benchmark::State &state) {
    state.SkipWithError("no NaN here");
    for (auto _ : state) {}
}

BENCHMARK(manual)->Name("repeated")->UseManualTime()->Iterations(5)->Repetitions(3)->Unit(benchmark::kMicrosecond);
BENCHMARK(manual)->Name("summed")->UseManualTime()->Iterations(5)->Repetitions(3)->ReportAggregatesOnly();
BENCHMARK(manual)->Name("single")->UseManualTime()->Iterations(5)->Unit(benchmark::kMillisecond);
BENCHMARK(failing);
BENCHMARK_MAIN();
