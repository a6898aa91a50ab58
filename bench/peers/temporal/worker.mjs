// Temporal's worker and client in one process, which is its shortest path. The workflow is a loop of activities.

import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { here } from '../../support.mjs';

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
    activities: { addOne: async (count) => count + 1 },
  });
  const working = worker.run();
  return {
    async run(kind, steps) {
      const options = { taskQueue, workflowId: randomUUID(), args: [kind, steps] };
      const count = await client.workflow.execute('countUp', options);
      if (count !== steps) throw new Error(`A run gave ${count}, not ${steps}`);
    },
    async close() {
      worker.shutdown();
      await working;
      await connection.close();
    },
  };
}
