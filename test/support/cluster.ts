import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startPostgres } from '../../bench/workflows/postgres.mjs';
import { findNatsServer } from '../../src/platform/bus/program.ts';
import { KEYWORDS_ONLY } from './memory.ts';
import { meshProject } from './mesh.ts';
import { network, SWITCH_ADDRESS } from './network.ts';
import { ON_POSTGRES } from './postgres.ts';
import { CLI, project, until } from './project.ts';

const NAMES = ['main', 'east', 'west'];
const PASSWORD = 'the-bus-password-7d1c';

/** One certificate, which is its own authority, for every server and client. */
export function certify(folder, addresses) {
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=bus'.split(
    ' ',
  );
  const names = `subjectAltName=${addresses.map((address) => `IP:${address}`)}`;
  execFileSync('openssl', [...request, '-addext', names, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return {
    server: `tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true, timeout: 10 }`,
    client: `ca_file = "${cert}"\ncert_file = "${cert}"\nkey_file = "${key}"\n`,
  };
}

/** A main host and two workers, each with a node of one NATS cluster. PostgreSQL stands at their switch. */
export async function cluster() {
  const shared = project();
  const net = await network();
  const postgres = await startPostgres(join(shared.base, 'postgres'), {
    address: SWITCH_ADDRESS,
    within: net.within,
  });
  onTestFinished(() => postgres.stop());

  const places = NAMES.map(() => meshProject());
  const machines = [];
  for (const [index, place] of places.entries()) {
    const others = places.filter((other) => other !== place).map(({ base }) => base);
    machines.push(await net.machine(`machine-${NAMES[index]}`, others));
  }
  const addresses = machines.map(({ address }) => address);
  const tls = certify(shared.base, addresses);
  const env = {
    DATABASE_URL: postgres.url(),
    NATS_URL: addresses.map((address) => `tls://mesh:${PASSWORD}@${address}:4222`).join(),
  };

  const hosts = NAMES.map((name, index) => {
    const [place, machine] = [places[index], machines[index]];
    const launch = (words, options?) =>
      place.launch('nsenter', [...machine.within.slice(1), ...words], options);
    mkdirSync(join(place.base, 'nats'));
    const natsConfig = place.write(
      '../nats/nats.conf',
      `server_name: ${name}
       listen: ${machine.address}:4222
       jetstream { store_dir: "${place.base}/nats", max_file_store: 1TB }
       authorization { user: mesh, password: "${PASSWORD}", timeout: 10 }
       ${tls.server}
       cluster { name: test, listen: ${machine.address}:6222, routes: [${addresses.map((each) => `"nats://${each}:6222"`)}] }`,
    );
    place.write(
      '../home/config.toml',
      `${place.read('../home/config.toml')}${ON_POSTGRES}${KEYWORDS_ONLY}
       [nerves.nats]\nurl = "env:NATS_URL"\n${tls.client}
       [muscle]\nwritable = ["${shared.cwd}"]
       [body]\n${name === 'main' ? '' : `worker = "${name}"`}`,
    );
    const host = {
      ...place,
      ...machine,
      name,
      nats: undefined,
      startNats: () => (host.nats = launch([findNatsServer(), '--config', natsConfig])),
      async json(...words) {
        const { code, stdout, stderr } = await launch([process.execPath, CLI, ...words, '--json'], { env })
          .done;
        return { ...JSON.parse(stdout || JSON.stringify({ stderr })), code };
      },
      /** One operation for many inputs, in one process. */
      async each(words, inputs) {
        const stdin = inputs.map((input) => JSON.stringify(input)).join('\n');
        const { stdout } = await launch([process.execPath, CLI, ...words, '--jsonl'], { env, stdin }).done;
        return stdout
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line));
      },
    };
    host.startNats();
    return host;
  });
  await until(() => hosts.some(({ nats }) => nats.seen.stderr.includes('metadata leader')));
  return { hosts, postgres, shared, secrets: [PASSWORD, new URL(env.DATABASE_URL).password] };
}
