import { resolve } from 'node:path';
import { either } from '../../platform/clock.ts';
import { expandTilde } from '../../platform/home.ts';
import type { Host, Organ } from '../../platform/host.ts';
import { isMeshUp } from '../../platform/mesh-record.ts';
import { ORGAN_NAMES } from '../../protocol/catalog.ts';
import { AutonomicError } from '../../protocol/errors.ts';
import type { CallContext } from '../../protocol/operation.ts';
import { suggest } from '../../protocol/suggest.ts';
import { checkStart, restartMesh, startMesh, stopMesh } from './control.ts';
import { checkDataOpens } from './data/checks.ts';
import { examine } from './doctor.ts';
import { initHome } from './init.ts';
import { awaitLogs } from './logs.ts';
import { meshStatus } from './status.ts';
import { Supervisor } from './supervisor.ts';

function checkOrgan(name: string | undefined): void {
  if (name === undefined || ORGAN_NAMES.some((organ) => organ === name)) return;
  throw new AutonomicError('not_found', `There is no organ "${name}"`, { hint: suggest(name, ORGAN_NAMES) });
}

const pathOf = (file: string, { caller }: CallContext): string => resolve(caller.cwd, expandTilde(file));

export function createOrgan(host: Host): Organ<'body'> {
  const { home } = host;
  /** Only in body's own process. `restart` reaches it over the socket, and `stop` as a signal. */
  const supervisor = host.mode === 'mesh' ? new Supervisor(host) : undefined;
  const closing = new AbortController();
  const signalOf = ({ signal }: CallContext): AbortSignal => either(signal, closing.signal);

  return {
    handlers: {
      'body.init': () => ({ home, created: initHome(home) }),
      async 'body.doctor'(_, context) {
        const checks = host.secrets.redact(await examine(host, context));
        return { ok: checks.every(({ status }) => status !== 'failed'), checks };
      },
      'body.backup': async ({ file, replace }, context) =>
        (await import('./data/backup.ts')).backUp(host, pathOf(file, context), replace, signalOf(context)),
      'body.restore': async ({ file, replace }, context) =>
        (await import('./data/restore.ts')).restore(host, pathOf(file, context), replace, signalOf(context)),
      'body.datadog': async (_, { signal }) => (await import('./datadog.ts')).setUpDatadog(host, signal),
      async 'body.start'({ foreground }, context) {
        if (foreground) throw new AutonomicError('invalid_input', 'foreground: is only for the command line');
        // Body will look too, but only its log would tell of damage.
        checkDataOpens(host);
        const wasRunning = await startMesh(host, signalOf(context));
        return { ...(await meshStatus(home)), was_running: wasRunning };
      },
      async 'body.stop'() {
        const wasRunning = isMeshUp(home);
        await stopMesh(home);
        return { ...(await meshStatus(home)), was_running: wasRunning };
      },
      async 'body.restart'(request, context) {
        checkOrgan(request.organ);
        const organ = request.organ === 'body' ? undefined : request.organ;
        checkStart(host);
        if (supervisor) await supervisor.restart(organ === undefined ? undefined : [organ]);
        else await restartMesh(host, organ, signalOf(context));
        return meshStatus(home);
      },
      async 'body.hosts'() {
        const nats = await (await import('../../platform/bus/bus.ts')).connectToBus(host, 'hosts');
        const { callRoll } = await import('../../platform/bus/presence.ts');
        const hosts = await callRoll(nats).finally(() => nats.close());
        return { hosts: hosts.map(({ name, machine, pid }) => ({ name, machine, pid })) };
      },
      'body.migrate': async (_, context) => (await import('./migrate.ts')).migrate(host, context),
      'body.status': () => meshStatus(home),
      'body.logs'(request, context) {
        checkOrgan(request.organ);
        return awaitLogs(host, request.organ ? [request.organ] : ORGAN_NAMES, request, signalOf(context));
      },
    },
    async start() {
      checkDataOpens(host);
      await supervisor?.start();
    },
    health: async () => supervisor?.checkRunning(),
    // Each organ has its own time to drain, so `close` waits for the rest of the stop.
    drain: async () => supervisor?.stop(),
    async close() {
      closing.abort(new AutonomicError('interrupted', 'Interrupted'));
      await supervisor?.stop();
    },
  };
}
