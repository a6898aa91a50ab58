// Temporal with activities. A local activity is faster, but its result is not stored before the next begins.

import { measure, store } from '../../workflows/shapes.mjs';
import { startWorker } from './worker.mjs';

const worker = await startWorker(store);
await measure((steps) => (first) => worker.run('normal', steps, first));
