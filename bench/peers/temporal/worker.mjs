// Temporal's worker and client in one process, which is its shortest path. The workflow is a loop of activities.

import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { here } from '../../support.mjs';
import { addOne } from '../../workflows/shapes.mjs';

const taskQueue = 'bench';

/** @type {import('../../mesh/steps.mjs').StartWorker} */
export async function startWorker(address) {
  Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });
  const connection = await NativeConnection.connect({ address });
  const client = new Client({ connection });
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath: here('peers/temporal/workflow.mjs'),
    activities: { addOne },
  });
  const working = worker.run();
  return {
    async run(kind, steps, first = 0) {
      const options = { taskQueue, workflowId: randomUUID(), args: [kind, steps, first] };
      const count = await client.workflow.execute('countUp', options);
      if (count !== first + steps) throw new Error(`A run gave ${count}, not ${first + steps}`);
      return count;
    },
    async close() {
      worker.shutdown();
      await working;
      await connection.close();
    },
  };
}
