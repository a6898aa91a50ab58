// Runs seeds of the simulation. See docs/simulation.md.

import { parseArgs } from 'node:util';
import { loadSimulation } from './bundle.mjs';
import { PLANTED_BUGS } from './planted-bugs.mjs';

const USAGE = `node test/simulation/run.mjs [--from SEED] [--seeds COUNT] [--trace] [--keep-going] [--json] [--plant BUG]
Bugs to plant: ${Object.keys(PLANTED_BUGS).join(', ')}`;

function readOptions() {
  const flag = { type: 'boolean' };
  const { values } = parseArgs({
    options: {
      from: { type: 'string', default: '0' },
      seeds: { type: 'string', default: '300' },
      plant: { type: 'string' },
      trace: flag,
      json: flag,
      'keep-going': flag,
    },
  });
  for (const name of ['from', 'seeds'])
    if (!/^\d{1,9}$/.test(values[name]))
      throw new Error(`--${name} takes a whole number, not "${values[name]}"`);
  if (values.plant !== undefined && !Object.hasOwn(PLANTED_BUGS, values.plant))
    throw new Error(`There is no bug named "${values.plant}"`);
  return { ...values, from: Number(values.from), seeds: Number(values.seeds) };
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}

const { Simulation, EXPECTED } = await loadSimulation(PLANTED_BUGS[options.plant]?.edit);
const say = options.json ? console.error : console.log;
const [tally, failures] = [{}, []];
let done = 0;

async function traceOf(seed) {
  const trace = [];
  await new Simulation(seed, {}, trace).run();
  return trace.join('\n');
}

while (done < options.seeds && (failures.length === 0 || options['keep-going'])) {
  const seed = options.from + done++;
  const failure = await new Simulation(seed, tally).run();
  if (options.trace || (failure && !options['keep-going'])) say(`Seed ${seed}\n${await traceOf(seed)}\n`);
  if (failure) {
    failures.push({ seed, ...failure });
    const planted = options.plant ? ` --plant ${options.plant}` : '';
    say(`Seed ${seed} breaks "${failure.invariant}": ${failure.detail}`);
    say(`  To repeat it: node test/simulation/run.mjs --from ${seed} --seeds 1${planted}`);
  }
  if (done % 10_000 === 0)
    console.error(`${done} seeds, ${Math.round(process.memoryUsage.rss() / 2 ** 20)} MB`);
}

const { user, system } = process.cpuUsage();
const cpuSeconds = Math.round((user + system) / 1e5) / 10;
const missed = EXPECTED.filter((what) => !tally[what]);
const sum = (pattern) =>
  Object.keys(tally).reduce((all, what) => all + (pattern.test(what) ? tally[what] : 0), 0);
if (options.json) console.log(JSON.stringify({ seeds: done, failures, missed, tally, cpuSeconds }));
else
  console.log(
    `Seeds: ${done}. Failed: ${failures.length}. Runs: ${sum(/^run /)}. Faults: ${sum(/^(before|after) /)}.`,
    `Lost or doubled messages: ${sum(/^(message|reply) /)}. CPU: ${cpuSeconds} s.`,
  );
process.exitCode = failures.length > 0 ? 1 : 0;
