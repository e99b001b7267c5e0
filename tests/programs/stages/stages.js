// Ten stages, each of which does as much work as its argument says. With `serve SOCKET` first, it runs them for each client.
const WORDS = Array.from({ length: 100 }, (_, number) => String((number * 7919) % 1000));

function scan(amount) {
  let state = 1;
  for (let step = 0; step < amount * 500; step++) state = (state * 31 + step) % 65521;
  return state;
}

function parse(amount) {
  let state = 1;
  for (let step = 0; step < amount * 500; step++) state = (state * 37 + step) % 65521;
  return state;
}

function resolve(amount) {
  let state = 1;
  for (let step = 0; step < amount * 500; step++) state = (state * 41 + step) % 65521;
  return state;
}

function check(amount) {
  let state = 1;
  for (let step = 0; step < amount * 500; step++) state = (state * 43 + step) % 65521;
  return state;
}

function lower(amount) {
  let state = 1;
  for (let step = 0; step < amount * 500; step++) state = (state * 47 + step) % 65521;
  return state;
}

function copy(amount) {
  let total = 0;
  for (let step = 0; step < amount; step++) total += WORDS.slice().sort().length;
  return total;
}

function clear(amount) {
  let total = 0;
  for (let step = 0; step < amount; step++) total += WORDS.join(" ").split(" ").length;
  return total;
}

function search(amount) {
  let total = 0;
  for (let step = 0; step < amount; step++) total += new Set(WORDS).size;
  return total;
}

function format(amount) {
  let total = 0;
  for (let step = 0; step < amount; step++) total += JSON.stringify(WORDS).length;
  return total;
}

function convert(amount) {
  let total = 0;
  for (let step = 0; step < amount; step++) total += WORDS.map(Number).length;
  return total;
}

function run(amounts) {
  const stages = [scan, parse, resolve, check, lower, copy, clear, search, format, convert];
  return stages.map((stage, position) => stage(Number(amounts[position])));
}

if (process.argv[2] === "serve") {
  const answer = (client) => client.end(String(run(process.argv.slice(4)).length)[0]);
  require("fs").rmSync(process.argv[3], { force: true });
  require("net").createServer(answer).listen(process.argv[3]);
} else {
  run(process.argv.slice(2));
}
