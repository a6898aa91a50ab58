import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { project, until } from './project.ts';

/** Every living process that has this home in its environment or works in it, whatever the mesh's record says. */
function processesOf(home) {
  return readdirSync('/proc')
    .map(Number)
    .filter(Number.isInteger)
    .flatMap((pid) => {
      try {
        const words = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').filter(Boolean);
        const isOurs =
          readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(`AUTONOMIC_HOME=${home}`) ||
          readlinkSync(`/proc/${pid}/cwd`).startsWith(`${home}/`);
        return isOurs ? { pid, command: words.join(' ') } : [];
      } catch {
        return [];
      }
    });
}

/** Any free ports, and no scans, unless the test's config has a table of that name. */
function withDefaults(config) {
  const defaults = { http: 'port = 0', nerves: 'nats_port = 0', immune: 'osv_scan_enabled = false' };
  const missing = Object.entries(defaults).filter(([table]) => !config.includes(`[${table}]`));
  return [config, ...missing.map(([table, line]) => `[${table}]\n${line}`), ''].join('\n');
}

/** A project in which a mesh can start. After the test, whatever is left of that mesh is killed. */
export function meshProject(files = {}, { config = '', env = {} } = {}) {
  const place = project(files, { config: withDefaults(config), env });
  const processes = () => processesOf(place.home);
  // These hooks run last first, so this one comes before the folder is removed.
  onTestFinished(async () => {
    await until(() => {
      const left = processes();
      for (const { pid } of left) {
        try {
          process.kill(pid, 'SIGKILL');
        } catch {
          // It has just ended.
        }
      }
      return left.length === 0;
    });
  });

  const organ = async (name) => (await place.json('status')).organs.find((each) => each.name === name);
  return {
    ...place,
    processes,
    /** An organ's entry in `status`. */
    organ,
    natsPid: () => processes().find(({ command }) => /^\S*nats-server /.test(command))?.pid,
    /** Waits until the organ is healthy in a process other than this one, and gives its entry. */
    replaced: (name, pid) =>
      until(async () => {
        const now = await organ(name);
        return now.state === 'healthy' && now.pid !== pid && now;
      }),
  };
}

/** The same with its mesh ready. `started` is what `start` printed. */
export async function mesh(files = {}, options = {}) {
  const place = meshProject(files, options);
  const started = await place.json('start');
  if (started.code !== 0) throw new Error(`The mesh did not start: ${started.error?.message}`);
  return { ...place, started };
}
