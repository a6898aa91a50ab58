import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';

const options = { startToCloseTimeout: '1m' };
const activities = { local: proxyLocalActivities(options), normal: proxyActivities(options) };

/**
 * @param {'local' | 'normal'} kind
 * @param {number} steps
 * @param {number} first
 * @returns {Promise<number>}
 */
export async function countUp(kind, steps, first) {
  let count = first;
  for (let step = 0; step < steps; step++) count = await activities[kind].addOne(count);
  return count;
}
