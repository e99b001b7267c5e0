// Benchmarks with each kind of result that Catch2 prints, for its versions 2 and 3. STEPS sets the work of "sum".
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_ENABLE_BENCHMARKING
#include <catch2/catch.hpp>
#endif
#include <cstdlib>
#include <stdexcept>

static long add_up(long steps) {
    volatile long sum = 0;
    for (long step = 0; step < steps; step++) sum = sum + step;
    return sum;
}

TEST_CASE("numbers") {
    long steps = std::getenv("STEPS") ? std::atol(std::getenv("STEPS")) : 1000;
    BENCHMARK("sum") { return add_up(steps); };
    BENCHMARK("a name that is too long for its column, with <signs> & \"quotes\"") { return add_up(500); };
    SECTION("few") {
        BENCHMARK("both") { return add_up(100); };
    }
}

TEST_CASE("text") {
    BENCHMARK("both") { return add_up(200); };
}

TEST_CASE("broken", "[.broken]") {
    BENCHMARK("throws") { throw std::runtime_error("no luck"); };
}

TEST_CASE("wrong", "[.broken]") {
    BENCHMARK("fails later") { return add_up(100); };
    CHECK(add_up(2) == 7);
}
