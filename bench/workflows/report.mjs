// Turns samples into two Markdown tables: the figures, and the targets that they meet or miss.

import { median, rounded, summary, table } from '../support.mjs';
import { SHAPES } from './shapes.mjs';

/** @typedef {import('./shapes.mjs').ShapeName} ShapeName */
/** @typedef {import('./shapes.mjs').Report & { shape: ShapeName, processMs: number }} Sample */
/** @typedef {{ name: string, samples: Sample[] }} Results */
/** @typedef {{ title: string, shape: ShapeName, of(sample: Sample): number }} Figure */

/** @type {(sample: Sample) => number} */
const msPerStep = ({ shape, workMs }) => workMs / (SHAPES[shape].runs * SHAPES[shape].steps);

/** @typedef {{ ours: Results, onPostgres: Results, dbos: Results, peers: Results[], floorsMs: number[] }} Findings */

/** @type {(sample: Sample) => number} */
const stepsPerSecond = (sample) => 1000 / msPerStep(sample);

/** @satisfies {Record<string, Figure>} */
export const FIGURES = {
  sequence: { title: '200 steps in sequence, ms a step', shape: 'sequence', of: msPerStep },
  long: { title: '2,000 steps in sequence, ms a step', shape: 'long', of: msPerStep },
  crowd: { title: '200 runs of 10 at once, steps a second', shape: 'crowd', of: stepsPerSecond },
  warmCrowd: { title: 'The same, for the fifth time in a process', shape: 'warmCrowd', of: stepsPerSecond },
  fresh: { title: 'Fresh process, 3 steps, ms', shape: 'fresh', of: ({ processMs }) => processMs },
  memory: { title: 'Its peak RSS, MB', shape: 'fresh', of: ({ peakBytes }) => peakBytes / 1e6 },
};

/** @type {(results: Results, figure: Figure) => number[]} */
export const valuesOf = ({ samples }, { shape, of }) =>
  samples.filter((sample) => sample.shape === shape).map(of);

/**
 * Each ratio is against whichever peer did best on that figure.
 * @param {Findings} findings
 * @returns {[target: string, measured: string, met: boolean][]}
 */
function targets({ ours, onPostgres, dbos, peers }) {
  /** @type {(figure: Figure, results?: Results) => number} */
  const of = (figure, results = ours) => median(valuesOf(results, figure));
  /** @type {(figure: Figure) => number[]} */
  const theirs = (figure) => peers.map((peer) => of(figure, peer));

  const sequence = Math.min(...theirs(FIGURES.sequence)) / of(FIGURES.sequence);
  const crowd = of(FIGURES.crowd) / Math.max(...theirs(FIGURES.crowd));
  const shared = of(FIGURES.crowd, onPostgres) / of(FIGURES.crowd, dbos);
  const fresh = of(FIGURES.fresh) / Math.min(...theirs(FIGURES.fresh));
  const memory = of(FIGURES.memory);
  const growth = of(FIGURES.long) / of(FIGURES.sequence);
  return [
    ['In sequence: 6 times as fast', `${rounded(sequence)} times`, sequence >= 6],
    ['At once: 25 times the steps a second', `${rounded(crowd)} times`, crowd >= 25],
    ["At once on PostgreSQL: 3 times DBOS's", `${rounded(shared)} times`, shared >= 3],
    ['Fresh process: half the time', `${rounded(fresh)} of the time`, fresh <= 0.5],
    ['Fresh process: under 90 MB', `${rounded(memory)} MB`, memory < 90],
    ['A step of 2,000 costs no more than one of 200', `${rounded(growth)} of the cost`, growth <= 1],
  ];
}

/**
 * @param {Findings} findings
 * @returns {string}
 */
export function report(findings) {
  const { ours, onPostgres, peers, floorsMs } = findings;
  const all = [ours, onPostgres, ...peers];
  const figures = Object.values(FIGURES).map((figure) => [
    figure.title,
    ...all.map((results) => summary(valuesOf(results, figure))),
  ]);
  const verdicts = targets(findings).map(([target, measured, met]) => [
    target,
    measured,
    met ? 'met' : 'MISSED',
  ]);
  const flushes = median(valuesOf(ours, FIGURES.sequence)) / median(floorsMs);
  return [
    table(['Median (least–most)', ...all.map(({ name }) => name)], figures),
    `The disk alone, append and fsync: ${summary(floorsMs)} ms. A step in sequence takes ${rounded(flushes)} times that.`,
    table(['Target, against the fastest peer', 'Measured', 'Result'], verdicts),
  ].join('\n\n');
}
