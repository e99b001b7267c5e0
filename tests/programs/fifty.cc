// Fifty benchmarks of the same work. -DSLOWER=N gives the Nth a fifth more. It is data, so that no code moves.
#include <benchmark/benchmark.h>

volatile int slower = SLOWER;

static void stir(benchmark::State &state) {
    long steps = state.range(0) == slower ? 1200 : 1000;
    unsigned long value = 1;
    for (auto _ : state) {
        for (long step = 0; step < steps; step++) value = (value ^ value >> 7) * 3141592653u;
        benchmark::DoNotOptimize(value);
    }
}

BENCHMARK(stir)->DenseRange(1, 50)->Iterations(300);
BENCHMARK_MAIN();
