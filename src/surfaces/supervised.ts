import { once } from 'node:events';
import { chmodSync, rmSync, watch } from 'node:fs';
import { createServer } from 'node:http';
import { homeFolder } from '../platform/home.ts';
import { log, readLogs } from '../platform/log.ts';
import { type Answer, checkSocketPaths, type Report, socketFile } from '../platform/member.ts';
import { operator } from '../platform/operator.ts';
import { ORGAN_NAMES, type OrganName } from '../protocol/catalog.ts';
import { AutonomicError, EXIT, failureOf } from '../protocol/errors.ts';
import type { Resident } from '../wiring/hosting.ts';
import { openMember } from '../wiring/mesh/member.ts';
import type { Format } from './cli/invocation.ts';
import type { HttpServer } from './http/server.ts';

/** The process of one organ of the mesh. Body's also holds the mesh's lock and the HTTP API. */
class Member {
  readonly resident: Resident;
  readonly #name: OrganName;
  readonly #isForeground: boolean;
  #phase: 'starting' | 'serving' | 'stopping' = 'starting';
  #http: HttpServer | undefined;

  constructor(name: OrganName, { home, isForeground }: { home?: string; isForeground: boolean }) {
    this.#name = name;
    this.#isForeground = isForeground;
    this.resident = openMember(name, { home, warn: (message) => this.#log('warning', message) });
  }

  /** Ends in `onReady` or `onFailure`, unless a signal comes first. After `onFailure` the process must exit. */
  async run(onReady: () => unknown, onFailure: (cause: unknown) => void): Promise<void> {
    const fail = (cause: unknown): void => {
      if (!(cause instanceof AutonomicError)) this.#log('error', (cause as Error)?.stack ?? String(cause));
      onFailure(cause);
    };
    process.on('uncaughtException', fail);
    process.removeAllListeners('warning').on('warning', ({ message }) => this.#log('warning', message));
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => this.#stop().catch(fail));
    try {
      await this.#start(fail);
      if (this.#phase === 'stopping') return;
      this.#phase = 'serving';
      this.#log('info', `Ready as process ${process.pid}${this.#http ? `, at ${this.#http.url}` : ''}`);
      await onReady();
    } catch (error) {
      if (this.#phase !== 'stopping') fail(error);
    }
  }

  async #start(fail: (cause: unknown) => void): Promise<void> {
    const { host } = this.resident;
    checkSocketPaths(host.home);
    host.config();
    if (this.#name === 'body') await this.#lock();
    await this.#listen();
    // Before any organ is launched, so that a port in use leaves nothing to undo.
    if (this.#name === 'body')
      this.#http = await (await import('./http/server.ts')).listenHttp(this.resident);
    await this.resident.start(fail);
  }

  async #stop(): Promise<void> {
    if (this.#phase === 'stopping') return;
    const hasStarted = this.#phase === 'serving';
    this.#phase = 'stopping';
    if (hasStarted) this.#log('info', 'Stopping');
    await Promise.all([this.#http?.close(), hasStarted ? this.resident.stop() : this.resident.close()]);
    if (hasStarted) this.#log('info', 'Stopped');
    process.exit(EXIT.done);
  }

  async #lock(): Promise<void> {
    const { home } = this.resident.host;
    const unlock = (await import('../platform/mesh-lock.ts')).lockMesh(home);
    if (!unlock) {
      throw new AutonomicError('already_running', `The mesh of ${home} is running already`, {
        hint: 'See it with autonomic status, or end it with autonomic stop.',
      });
    }
    // The system would free it too, but until then this keeps it from the garbage collector.
    process.on('exit', unlock);
  }

  async #listen(): Promise<void> {
    const { host } = this.resident;
    const server = createServer({ keepAliveTimeout: 0 }, async ({ method, url }, response) => {
      const answer = await this.#answer(`${method} ${url}`).catch((error) => ({ error: failureOf(error) }));
      const body = {
        ok: !answer.error,
        ...answer,
        url: this.#http?.url,
        foreground: this.#isForeground || undefined,
      };
      response.writeHead(body.ok ? 200 : answer.error?.code === 'not_found' ? 404 : 503, {
        'content-type': 'application/json',
      });
      response.end(JSON.stringify(host.secrets.redact(body)));
    });
    const file = socketFile(host.home, this.#name);
    rmSync(file, { force: true });
    await once(server.listen(file), 'listening');
    chmodSync(file, 0o600);
    process.prependListener('exit', () => rmSync(file, { force: true }));
  }

  async #answer(route: string): Promise<Answer> {
    if (this.#phase !== 'serving') throw new AutonomicError(this.#phase, `${this.#name} is ${this.#phase}`);
    const restart = this.#name === 'body' && /^POST \/restart\/(\w+)?$/.exec(route);
    if (restart) await this.resident.call('body.restart', { organ: restart[1] }, { caller: operator('cli') });
    else if (route === 'GET /health') await this.resident.health();
    else throw new AutonomicError('not_found', `There is no ${route}`);
    return {};
  }

  #log(level: 'info' | 'warning' | 'error', message: string): void {
    log(this.resident.host, this.#name, level, message);
  }
}

/** The hidden command by which `start` launches body, and body each organ. */
export async function runSupervised(name: OrganName): Promise<void> {
  if (!process.send || !ORGAN_NAMES.includes(name))
    throw new AutonomicError('invalid_input', 'This command is for body alone', {
      hint: 'Use: autonomic start',
    });
  const member = new Member(name, { isForeground: false });
  const { host } = member.resident;
  // The parent may be gone by then, and the callback keeps that from being an error.
  const report = (message: Report, then = (): void => {}): void =>
    void process.send?.(message, undefined, {}, then);

  // If the parent dies first, nothing is left to wait for and the process exits.
  await once(process, 'message');
  await member.run(
    () => report({ ready: true }),
    (cause) => {
      const error = host.secrets.redact(failureOf(cause));
      // Body logs the failures of its organs.
      const isHeard = (name !== 'body' && process.connected) || error.code === 'already_running';
      if (!isHeard) log(host, name, 'error', error.message);
      report({ error }, () => process.exit(EXIT.failed));
    },
  );
}

/** `start --foreground`: this process becomes body, and shows every organ's log on stderr. It ends by exiting. */
export async function runForeground(
  givenHome: string | undefined,
  format: Format,
  report: (error: unknown) => number,
): Promise<never> {
  const { presentLogs, presentStatus } = await import('./cli/present-body.ts');
  const member = new Member('body', { home: givenHome, isForeground: true });
  const { home, secrets } = member.resident.host;
  process.chdir(homeFolder(home, 'run'));

  let { cursor } = readLogs(home, ORGAN_NAMES, { limit: 0 });
  function echo(): void {
    const page = readLogs(home, ORGAN_NAMES, { after: cursor, limit: 0 });
    cursor = page.cursor;
    if (page.lines.length > 0) process.stderr.write(`${presentLogs(page.lines)}\n`);
  }
  watch(homeFolder(home, 'logs'), echo);
  process.on('exit', echo);

  async function showStatus(): Promise<void> {
    const status = await member.resident.call('body.status', {}, { caller: operator('cli') });
    process.stdout.write(`${format === 'text' ? presentStatus(status) : JSON.stringify(status)}\n`);
  }
  await member.run(showStatus, (cause) => {
    const { code, message, hint } = secrets.redact(failureOf(cause));
    echo();
    process.exit(report(new AutonomicError(code, message, { hint })));
  });
  return new Promise(() => {});
}
