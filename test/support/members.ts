import { onTestFinished, vi } from 'vitest';
import { operator } from '../../src/platform/operator.ts';
import { openMember } from '../../src/wiring/mesh/member.ts';
import { project } from './project.ts';

/** Members of a mesh in this one process, on a real nats-server, so that a test can take each down at a chosen moment. */
export function members(config = '') {
  const world = project({}, { config: `[immune]\nosv_scan_enabled = false\n${config}` });
  const opened = [];
  onTestFinished(async () => {
    for (const member of opened.reverse()) await member.close();
  });
  async function up(name) {
    const warn = vi.fn();
    const member = openMember(name, { home: world.home, warn });
    opened.push(member);
    const fail = vi.fn();
    await member.start(fail);
    const call = (operation, input = {}, more = {}) =>
      member.call(operation, input, { caller: { ...operator('library'), cwd: world.cwd }, ...more });
    return { ...member, call, fail, warn };
  }
  return { ...world, up };
}
