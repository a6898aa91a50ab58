import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

// Machines on a switch, made of namespaces. No wire leads from them to the real machine's network.

/** A process that keeps its namespaces in being. Gives the words that run a program in them. */
async function hold(words, kinds) {
  const [program, ...rest] = [...words, ...kinds, 'sh', '-c', 'echo; exec cat'];
  const holder = spawn(program, rest, { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const within = ['nsenter', `--target=${holder.pid}`, '--user', '--preserve-credentials', ...kinds];
  // Entering a mount namespace would change the folder.
  return { pid: holder.pid, within: kinds.includes('--mount') ? [...within, '--wd=.'] : within };
}

const sh = ({ within: [program, ...rest] }, script, ...words) =>
  execFileSync(program, [...rest, 'sh', '-ec', script, 'sh', ...words], { stdio: 'pipe' });

export const SWITCH_ADDRESS = '10.77.0.1';

export async function network() {
  const hub = await hold(['unshare', '--map-root-user'], ['--net']);
  sh(
    hub,
    `ip link add switch type bridge; ip addr add ${SWITCH_ADDRESS}/24 dev switch; ip link set switch up; ip link set lo up`,
  );
  let machines = 0;

  return {
    /** For a server that stands at the switch. */
    within: hub.within,
    /** It has its own address and host name, and cannot see the `hidden` folders. */
    async machine(name, hidden) {
      const [address, cable] = [`10.77.0.${10 + ++machines}`, `cable${machines}`];
      const own = await hold([...hub.within, 'unshare'], ['--net', '--uts', '--mount']);
      sh(
        hub,
        `ip link add ${cable} type veth peer name eth0 netns ${own.pid}; ip link set ${cable} master switch up`,
      );
      sh(own, `hostname ${name}; ip addr add ${address}/24 dev eth0; ip link set eth0 up; ip link set lo up`);
      sh(own, 'for folder; do mount -t tmpfs none "$folder"; done', ...hidden);
      return {
        address,
        within: own.within,
        /** Its own end stays up, so it learns of this only by silence. */
        cutOff: () => sh(hub, `ip link set ${cable} nomaster`),
        reconnect: () => sh(hub, `ip link set ${cable} master switch`),
      };
    },
  };
}
