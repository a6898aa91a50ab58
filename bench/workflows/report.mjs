// Turns samples into two Markdown tables: the figures, and the targets that they meet or miss.

import { median, rounded, summary, table } from '../support.mjs';
import { SHAPES } from './shapes.mjs';

/** @typedef {import('./shapes.mjs').ShapeName} ShapeName */
/** @typedef {import('./shapes.mjs').Report & { shape: ShapeName, processMs: number }} Sample */
/** @typedef {{ name: string, samples: Sample[] }} Results */
/** @typedef {{ title: string, shape: ShapeName, of(sample: Sample): number }} Figure */

/** @type {(sample: Sample) => number} */
const msPerStep = ({ shape, workMs }) => workMs / (SHAPES[shape].runs * SHAPES[shape].steps);

/** @satisfies {Record<string, Figure>} */
const FIGURES = {
  sequence: { title: '200 steps in sequence, ms a step', shape: 'sequence', of: msPerStep },
  long: { title: '2,000 steps in sequence, ms a step', shape: 'long', of: msPerStep },
  crowd: {
    title: '200 runs of 10 at once, steps/s',
    shape: 'crowd',
    of: (sample) => 1000 / msPerStep(sample),
  },
  fresh: { title: 'Fresh process, 3 steps, ms', shape: 'fresh', of: ({ processMs }) => processMs },
  memory: { title: 'Its peak RSS, MB', shape: 'fresh', of: ({ peakBytes }) => peakBytes / 1e6 },
};

/** @type {(results: Results, figure: Figure) => number[]} */
const valuesOf = ({ samples }, { shape, of }) => samples.filter((sample) => sample.shape === shape).map(of);

/**
 * Each ratio is against whichever peer did better on that figure.
 * @param {Results} ours
 * @param {Results[]} peers
 * @returns {[target: string, measured: string, met: boolean][]}
 */
function targets(ours, peers) {
  /** @type {(figure: Figure) => number} */
  const own = (figure) => median(valuesOf(ours, figure));
  /** @type {(figure: Figure) => number[]} */
  const theirs = (figure) => peers.map((peer) => median(valuesOf(peer, figure)));

  const sequence = Math.min(...theirs(FIGURES.sequence)) / own(FIGURES.sequence);
  const crowd = own(FIGURES.crowd) / Math.max(...theirs(FIGURES.crowd));
  const fresh = own(FIGURES.fresh) / Math.min(...theirs(FIGURES.fresh));
  const memory = own(FIGURES.memory);
  const growth = own(FIGURES.long) / own(FIGURES.sequence);
  return [
    ['In sequence: 3 times as fast', `${rounded(sequence)} times`, sequence >= 3],
    ['At once: 10 times the steps a second', `${rounded(crowd)} times`, crowd >= 10],
    ['Fresh process: half the time', `${rounded(fresh)} of the time`, fresh <= 0.5],
    ['Fresh process: under 90 MB', `${rounded(memory)} MB`, memory < 90],
    ['A step of 2,000 costs no more than one of 200', `${rounded(growth)} of the cost`, growth <= 1],
  ];
}

/**
 * @param {Results} ours
 * @param {Results[]} peers
 * @param {number[]} floorsMs
 * @returns {string}
 */
export function report(ours, peers, floorsMs) {
  const all = [ours, ...peers];
  const figures = Object.values(FIGURES).map((figure) => [
    figure.title,
    ...all.map((results) => summary(valuesOf(results, figure))),
  ]);
  const verdicts = targets(ours, peers).map(([target, measured, met]) => [
    target,
    measured,
    met ? 'met' : 'MISSED',
  ]);
  return [
    table(['Median (least–most)', ...all.map(({ name }) => name)], figures),
    `The disk alone, append and fsync: ${summary(floorsMs)} ms.`,
    table(['Target, against the faster peer', 'Measured', 'Result'], verdicts),
  ].join('\n\n');
}
